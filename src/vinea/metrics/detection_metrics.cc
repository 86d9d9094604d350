#include "vinea/metrics/detection_metrics.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/metrics/average_precision.h"
#include "vinea/metrics/pairing.h"
#include "vinea/metrics/ratio.h"

namespace vinea {
namespace {

constexpr int kIou75Step = 5;

double GetScore(const Annotation* annotation) { return annotation->score.value_or(1); }

bool HasMask(const Annotation& annotation) { return annotation.mask.has_value(); }

// The outcome of one prediction at the options' min_iou.
struct PredictionOutcome {
  double score = 0;
  double iou = 0;
  const Annotation* prediction = nullptr;
  // Null for a false positive.
  const Annotation* ground_truth = nullptr;
  // An index into the image pairs.
  size_t image_index = 0;
};

// One image's annotations of one class.
struct ClassAnnotations {
  std::vector<const Annotation*> ground_truth;
  std::vector<const Annotation*> predictions;
};

// True for some of WGISD's images.
bool HasOnlyBoxes(const AnnotatedImage& image) {
  return !image.annotations.empty() && std::ranges::none_of(image.annotations, HasMask);
}

void CheckMasks(const Dataset& ground_truth, const Dataset& predictions,
                std::vector<std::string>& warnings) {
  if (CountAnnotations(ground_truth, HasMask) == 0 &&
      CountAnnotations(ground_truth, std::not_fn(HasMask)) > 0) {
    throw InputError("{}: the ground truth has no masks; `vinea eval boxes` scores boxes",
                     ground_truth.source.string());
  }
  const int64_t box_only_count = CountAnnotations(predictions, [](const Annotation& annotation) {
    return !annotation.crowd && !annotation.mask;
  });
  if (box_only_count > 0 && CountAnnotations(predictions, HasMask) == 0) {
    throw InputError("{}: the predictions have no masks; `vinea eval boxes` scores boxes",
                     predictions.source.string());
  }
  const auto excluded_count = std::ranges::count_if(ground_truth.images, HasOnlyBoxes);
  if (excluded_count > 0) {
    warnings.push_back(fmt::format(
        "{} ground truth images have boxes but no masks, and are left out.", excluded_count));
  }
}

cv::Size GetCommonMaskSize(const ImagePair& pair) {
  cv::Size size = pair.ground_truth->size;
  for (const AnnotatedImage* image : {pair.ground_truth, pair.predictions}) {
    for (const Annotation& annotation : image->annotations) {
      if (!annotation.mask) continue;
      const cv::Size mask_size = annotation.mask->size;
      if (size.empty()) size = mask_size;
      if (mask_size == size) continue;
      throw InputError(
          "{}: is {}×{} px in the ground truth, but a mask in it is {}×{}; make the "
          "predictions at the ground truth's size",
          GetImageFileName(*pair.ground_truth), size.width, size.height, mask_size.width,
          mask_size.height);
    }
  }
  return size;
}

// By ground truth class. `categories` maps each predicted class to it; if empty, classes are
// ignored.
std::map<int, ClassAnnotations> GroupByClass(const ImagePair& pair,
                                             const std::vector<int>& categories) {
  std::map<int, ClassAnnotations> groups;
  for (const Annotation& annotation : pair.ground_truth->annotations) {
    groups[categories.empty() ? 0 : annotation.category].ground_truth.push_back(&annotation);
  }
  for (const Annotation& annotation : pair.predictions->annotations) {
    const int category = categories.empty() ? 0 : categories[annotation.category];
    if (category >= 0 && !annotation.crowd) groups[category].predictions.push_back(&annotation);
  }
  for (auto& [category, group] : groups) {
    // When it ignores classes, pycocotools orders annotations by class, which breaks ties.
    if (categories.empty()) {
      std::ranges::stable_sort(group.ground_truth, {}, &Annotation::category);
      std::ranges::stable_sort(group.predictions, {}, &Annotation::category);
    }
    std::ranges::stable_sort(group.predictions, std::greater<>(), GetScore);
  }
  return groups;
}

void AddOutcomes(const ClassAnnotations& group, std::span<const InstanceMatcher::Match> matches,
                 size_t image_index, std::vector<PredictionOutcome>& outcomes) {
  auto match = matches.begin();
  for (int i = 0; i < std::ssize(group.predictions); ++i) {
    PredictionOutcome outcome{.score = GetScore(group.predictions[i]),
                              .prediction = group.predictions[i],
                              .image_index = image_index};
    if (match != matches.end() && match->prediction_index == i) {
      outcome.iou = match->iou;
      outcome.ground_truth = group.ground_truth[match->ground_truth_index];
      if ((match++)->ignored) continue;
    }
    outcomes.push_back(outcome);
  }
}

// For each IoU threshold, the mean curve over the classes that have instances.
std::vector<PrecisionCurve> ComputeMeanCurves(std::span<const PredictionRanking> rankings,
                                              int range) {
  const auto class_count = static_cast<double>(std::ranges::count_if(
      rankings,
      [range](const PredictionRanking& ranking) { return ranking.CountInstances(range) > 0; }));
  std::vector<PrecisionCurve> means(class_count > 0 ? kIouSteps : 0);
  const auto accumulate_values = [](auto& sums, const auto& values) {
    std::ranges::transform(sums, values, sums.begin(), std::plus<>());
  };
  for (int step = 0; PrecisionCurve& mean : means) {
    for (const PredictionRanking& ranking : rankings) {
      if (ranking.CountInstances(range) == 0) continue;
      const PrecisionCurve curve = ranking.ComputeCurve(range, step);
      accumulate_values(mean.precision, curve.precision);
      accumulate_values(mean.recall, curve.recall);
    }
    for (double& value : mean.precision) value /= class_count;
    for (double& value : mean.recall) value /= class_count;
    ++step;
  }
  return means;
}

template <typename MetricFunction>
double ComputeMeanMetric(std::span<const PrecisionCurve> curves,
                         const MetricFunction& compute_metric) {
  double sum = 0;
  for (const PrecisionCurve& curve : curves) sum += compute_metric(curve);
  return curves.empty() ? kUndefined : DivideOrZero(sum, curves.size());
}

double ComputeAveragePrecision(const PrecisionCurve& curve) {
  return std::accumulate(curve.precision.begin(), curve.precision.end(), 0.0) / kRecallSteps;
}

void AddCocoMetrics(std::span<const PredictionRanking> rankings,
                    const std::vector<std::string>& classes, DetectionMetrics& metrics) {
  const auto make_recall_getter = [](size_t limit_index) {
    return [limit_index](const PrecisionCurve& curve) { return curve.recall.at(limit_index); };
  };
  for (int size = 0; size < 3; ++size) {
    const std::vector<PrecisionCurve> curves = ComputeMeanCurves(rankings, size + 1);
    metrics.ap_by_size.at(size) = ComputeMeanMetric(curves, ComputeAveragePrecision);
    metrics.ar_by_size.at(size) = ComputeMeanMetric(curves, make_recall_getter(2));
  }
  const std::vector<PrecisionCurve> curves = ComputeMeanCurves(rankings, 0);
  if (curves.empty()) return;
  metrics.ap = ComputeMeanMetric(curves, ComputeAveragePrecision);
  metrics.ap50 = ComputeAveragePrecision(curves[0]);
  metrics.ap75 = ComputeAveragePrecision(curves[kIou75Step]);
  metrics.ar1 = ComputeMeanMetric(curves, make_recall_getter(0));
  metrics.ar10 = ComputeMeanMetric(curves, make_recall_getter(1));
  metrics.ar = ComputeMeanMetric(curves, make_recall_getter(2));
  metrics.precision_curve50.assign(curves[0].precision.begin(), curves[0].precision.end());
  metrics.precision_curve75.assign(curves[kIou75Step].precision.begin(),
                                   curves[kIou75Step].precision.end());
  for (size_t i = 0; i < rankings.size(); ++i) {
    if (rankings[i].CountInstances(0) == 0) continue;
    const auto class_curves =
        rankings.size() == 1 ? curves : ComputeMeanCurves(rankings.subspan(i, 1), 0);
    metrics.classes.push_back({classes[i], rankings[i].CountInstances(0),
                               ComputeMeanMetric(class_curves, ComputeAveragePrecision),
                               ComputeAveragePrecision(class_curves[0])});
  }
}

// `outcomes` are sorted by descending score.
void AddMatchCounts(std::span<const PredictionOutcome> outcomes, int64_t instance_count,
                    double min_score, DetectionMetrics& metrics) {
  MatchCounts counts{.false_negatives = instance_count};
  metrics.matches = metrics.best_matches = counts;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const PredictionOutcome& outcome = outcomes[i];
    ++(outcome.ground_truth != nullptr ? counts.true_positives : counts.false_positives);
    counts.false_negatives = instance_count - counts.true_positives;
    counts.iou_sum += outcome.iou;
    // No threshold separates equal scores.
    if (i + 1 < outcomes.size() && outcomes[i + 1].score == outcome.score) continue;
    if (outcome.score >= min_score) metrics.matches = counts;
    if (counts.ComputeF1() <= metrics.best_matches.ComputeF1()) continue;
    metrics.best_matches = counts;
    metrics.best_min_score = outcome.score;
  }
}

std::vector<ImageErrors> FindWorstImages(std::span<const ImagePair> pairs,
                                         std::span<const PredictionOutcome> outcomes,
                                         double min_score, size_t max_count) {
  std::vector<ImageErrors> images(pairs.size());
  std::vector<const Annotation*> matched_ground_truth;
  for (const PredictionOutcome& outcome : outcomes) {
    if (outcome.score < min_score) break;
    ImageErrors& image = images[outcome.image_index];
    (outcome.ground_truth != nullptr ? image.true_positives : image.false_positives)
        .push_back(outcome.prediction->box);
    matched_ground_truth.push_back(outcome.ground_truth);
  }
  std::ranges::sort(matched_ground_truth);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [ground_truth, predictions] = pairs[i];
    for (const Annotation& annotation : ground_truth->annotations) {
      if (annotation.crowd || std::ranges::binary_search(matched_ground_truth, &annotation))
        continue;
      images[i].false_negatives.push_back(annotation.box);
    }
    // Prefers the ground truth's image, unless it has no file and the prediction's has a name.
    const AnnotatedImage& reference_image =
        ground_truth->path.empty() && !predictions->name.empty() ? *predictions : *ground_truth;
    images[i].image = {.id = reference_image.id,
                       .name = reference_image.name,
                       .path = reference_image.path,
                       .size = reference_image.size,
                       .frame = std::max(ground_truth->frame, predictions->frame),
                       .storage = reference_image.storage};
  }
  const auto count_errors = [](const ImageErrors& image) {
    return image.false_negatives.size() + image.false_positives.size();
  };
  std::erase_if(images, [&](const ImageErrors& image) { return count_errors(image) == 0; });
  std::ranges::stable_sort(images, std::greater<>(), count_errors);
  images.resize(std::min(images.size(), max_count));
  return images;
}

}  // namespace

double MatchCounts::ComputePrecision() const {
  return DivideOrZero(true_positives, true_positives + false_positives);
}

double MatchCounts::ComputeRecall() const {
  return DivideOrZero(true_positives, true_positives + false_negatives);
}

double MatchCounts::ComputeF1() const {
  return DivideOrZero(2 * true_positives, 2 * true_positives + false_positives + false_negatives);
}

double MatchCounts::ComputeMeanIou() const { return DivideOrZero(iou_sum, true_positives); }

DetectionMetrics ComputeDetectionMetrics(const Dataset& ground_truth, const Dataset& predictions,
                                         const DetectionMetricsOptions& options) {
  DetectionMetrics metrics;
  const std::vector<ImagePair> pairs = PairImages(ground_truth, predictions, metrics.warnings,
                                                  options.masks ? HasOnlyBoxes : nullptr);
  if (options.masks) CheckMasks(ground_truth, predictions, metrics.warnings);
  const bool one_class = options.ignore_classes || ground_truth.classes.empty();
  const std::vector<std::string> classes =
      one_class ? std::vector<std::string>{"all"} : ground_truth.classes;
  std::vector<int> categories;
  if (!one_class) {
    categories = PairClasses(ground_truth, predictions, metrics.warnings);
    // Only ignoring classes leaves it empty.
    categories.push_back(-1);
  }

  // As in pycocotools, a threshold of 1 matches boxes that are equal up to rounding.
  const double min_iou = std::min(options.min_iou, 1 - 1e-10);
  std::vector<PredictionRanking> rankings(classes.size());
  std::vector<PredictionOutcome> outcomes;
  std::vector<PredictionRanking::Prediction> ranked_predictions;
  int64_t over_limit_count = 0;
  for (size_t image_index = 0; image_index < pairs.size(); ++image_index) {
    const auto mask_size =
        options.masks ? std::optional(GetCommonMaskSize(pairs[image_index])) : std::nullopt;
    for (const auto& [category, group] : GroupByClass(pairs[image_index], categories)) {
      InstanceMatcher matcher(group.ground_truth, group.predictions, mask_size,
                              std::min(min_iou, 0.5));
      ranked_predictions.clear();
      for (const Annotation* prediction : group.predictions) {
        if (std::ssize(ranked_predictions) == options.max_detections) break;
        // pycocotools takes a prediction's area from its box if it has one.
        const bool is_results_list = predictions.format == LabelFormat::kCocoResults;
        ranked_predictions.push_back({GetScore(prediction), is_results_list
                                                                ? GetAnnotationArea(*prediction)
                                                                : prediction->box.area()});
      }
      rankings[category].AddImage(matcher, ranked_predictions);
      AddOutcomes(group, matcher.ComputeMatches(min_iou, {}), image_index, outcomes);
      over_limit_count += matcher.CountInstances({}) > options.max_detections ? 1 : 0;
    }
  }
  if (over_limit_count > 0) {
    metrics.warnings.push_back(
        fmt::format("{} images have more than {} ground truth instances of a class, so AP and AR "
                    "cannot reach 1; "
                    "--max-detections raises COCO's limit.",
                    over_limit_count, options.max_detections));
  }

  int64_t instance_count = 0;
  for (PredictionRanking& ranking : rankings) {
    ranking.SortByScore();
    instance_count += ranking.CountInstances(0);
  }
  std::ranges::sort(outcomes, std::greater<>(), &PredictionOutcome::score);
  metrics.images = std::ssize(pairs);
  AddCocoMetrics(rankings, classes, metrics);
  AddMatchCounts(outcomes, instance_count,
                 options.min_score.value_or(std::numeric_limits<double>::lowest()), metrics);
  if (options.worst_image_count > 0) {
    metrics.worst_images =
        FindWorstImages(pairs, outcomes, options.min_score.value_or(metrics.best_min_score),
                        options.worst_image_count);
  }
  return metrics;
}

}  // namespace vinea
