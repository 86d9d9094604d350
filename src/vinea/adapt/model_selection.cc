#include "vinea/adapt/model_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "vinea/adapt/pseudo_boxes.h"
#include "vinea/infer/annotate_images.h"
#include "vinea/metrics/tracking_metrics.h"
#include "vinea/train/validation.h"

namespace vinea {
namespace {

constexpr size_t kRunsPerValidationRun = 8;
constexpr size_t kValidationRunCount = 4;
constexpr double kMinValidationLabelScore = 0.2;
// Below this AP50 on the validation set, the pseudo-labels are mostly noise.
constexpr double kMinPseudoLabelAp50 = 0.3;
// In a short video, one bunch more or less changes HOTA by about this much.
constexpr double kHotaTolerance = 0.03;
// Fewer objects are probably false tracks in a video without fruit, or too little training data.
constexpr size_t kMinObjectCount = 4;

bool HasObjects(const AnnotatedImage& image) {
  return !std::ranges::all_of(image.annotations, &Annotation::crowd);
}

// Counts each track once, regardless of its length.
size_t CountDistinctObjects(const Dataset& labels) {
  std::set<std::pair<std::string, int64_t>> tracks;
  size_t untracked_count = 0;
  for (const AnnotatedImage& image : labels.images) {
    for (const Annotation& label : image.annotations) {
      if (label.crowd) continue;
      if (label.track_id) {
        tracks.emplace(image.video, *label.track_id);
      } else {
        ++untracked_count;
      }
    }
  }
  return tracks.size() + untracked_count;
}

// Only the boxes and ids of the tracked `annotations`, as one frame of a sequence.
AnnotatedImage MakeTrackedFrame(int number, std::span<const Annotation> annotations) {
  AnnotatedImage image{.id = number, .frame = number};
  for (const Annotation& object : annotations) {
    if (object.track_id)
      image.annotations.push_back({.box = object.box, .track_id = object.track_id});
  }
  return image;
}

}  // namespace

std::expected<DatasetSplit, std::string> SplitValidationSet(const Dataset& labels) {
  if (const size_t object_count = CountDistinctObjects(labels); object_count < kMinObjectCount) {
    return std::unexpected(
        fmt::format("There is too little fruit to learn from: {} found, and {} are needed.",
                    object_count, kMinObjectCount));
  }
  // Only images with objects advance `index`, so that both parts get objects wherever they occur.
  const auto count = static_cast<size_t>(std::ranges::count_if(labels.images, HasObjects));
  if (count < 2) {
    return std::unexpected(
        "Only one image has fruit, so none can be held out to validate a new model.");
  }
  DatasetSplit split{{.classes = labels.classes}, {.classes = labels.classes}};
  const size_t run_length =
      std::max<size_t>(1, count / (kValidationRunCount * kRunsPerValidationRun));
  const size_t validation_run_index = std::min(count, kRunsPerValidationRun) / 2;
  size_t index = 0;
  for (const AnnotatedImage& image : labels.images) {
    Dataset& part = index / run_length % kRunsPerValidationRun == validation_run_index
                        ? split.validation
                        : split.training;
    part.images.push_back(image);
    index += HasObjects(image) ? 1 : 0;
  }
  // Low-score soft labels cover much of an image, and false positives inside them would be ignored.
  for (AnnotatedImage& image : split.validation.images) {
    std::erase_if(image.annotations, [](const Annotation& label) {
      return label.crowd && label.score.value_or(1) < kMinValidationLabelScore;
    });
  }
  return split;
}

std::optional<double> ComputeTrackAgreement(std::span<const VideoCount> counts,
                                            const Dataset& labels) {
  TrackingMetrics total;
  for (const VideoCount& count : counts) {
    const auto boxes = GroupAnnotationsByFrame(count.result.tracks, count.result.last_frame);
    Dataset ground_truth{{"bunch"}};
    Dataset predictions{{"bunch"}};
    for (const AnnotatedImage& image : labels.images) {
      if (image.frame < 1 || image.frame > std::ssize(boxes) ||
          image.name != count.video.frame_prefix + FormatFrameFileName(image.frame)) {
        continue;
      }
      ground_truth.images.push_back(MakeTrackedFrame(image.frame, image.annotations));
      predictions.images.push_back(MakeTrackedFrame(image.frame, boxes[image.frame - 1]));
    }
    if (std::ranges::any_of(ground_truth.images, HasObjects)) {
      total += ComputeTrackingMetrics(ground_truth, predictions, {.rules = MotRules::kMot15});
    }
  }
  return total.ground_truth_box_count > 0 ? std::optional(total.ComputeHota()) : std::nullopt;
}

LabelAgreement MeasureAgreement(const Model& model, std::span<const VideoCount> counts,
                                const Dataset& labels, const Dataset& validation_set,
                                const Context& context) {
  auto [detections, metrics] = ValidateModel(model, validation_set, context);
  for (AnnotatedImage& image : detections.images) {
    std::erase_if(image.annotations,
                  [&](const Annotation& box) { return box.score < model.score_threshold; });
  }
  return {metrics.ap50, ComputeTrackAgreement(counts, labels), std::move(detections)};
}

SelectionResult SelectModel(const LabelAgreement& old_model, const LabelAgreement& new_model) {
  const auto compare = [](double new_value, double old_value) {
    return fmt::format("{:.0f}% against the old one's {:.0f}%", 100 * new_value, 100 * old_value);
  };
  const std::string comparison = compare(new_model.ap50, old_model.ap50);
  if (new_model.ap50 < kMinPseudoLabelAp50) {
    return {false,
            "The labels are too inconsistent to learn from: on images held out from training, "
            "the new model agrees with them only " +
                comparison + "."};
  }
  const bool better = new_model.ap50 > old_model.ap50;
  if (better && old_model.hota && new_model.hota < *old_model.hota - kHotaTolerance) {
    return {false, "The new model's tracks agree worse with the labels' tracks: " +
                       compare(new_model.hota.value_or(0), *old_model.hota) + "."};
  }
  return {
      better,
      fmt::format("On images held out from training, the new model agrees {} with the labels: {}.",
                  better ? "better" : "no better", comparison)};
}

}  // namespace vinea
