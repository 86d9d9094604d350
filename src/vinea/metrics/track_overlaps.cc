#include "vinea/metrics/track_overlaps.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "vinea/core/assignment.h"
#include "vinea/core/error.h"

namespace vinea {
namespace {

constexpr int64_t kPedestrian = 1;
constexpr int64_t kLastMotClass = 13;

bool IsDistractor(int64_t id, MotRules rules) {
  return rules != MotRules::kMot15 &&
         (id == 2 || id == 7 || id == 8 || id == 12 || (id == 6 && rules == MotRules::kMot20));
}

// TrackEval computes areas from corners. Its rounding breaks ties, so it is reproduced here.
double ComputeCornerIou(const Box& a, const Box& b) {
  const double intersection = ComputeIntersectionArea(a, b);
  if (intersection == 0) return 0;
  const auto compute_area = [](const Box& box) {
    return (box.br().x - box.x) * (box.br().y - box.y);
  };
  return compute_area(a) > kIouEpsilon && compute_area(b) > kIouEpsilon
             ? intersection / (compute_area(a) + compute_area(b) - intersection)
             : 0;
}

// Assigns indices to the tracks of one dataset.
class TrackIndex {
 public:
  TrackIndex(const Dataset& dataset, std::vector<TrackOverlaps::Track>& tracks)
      : dataset_(&dataset), tracks_(&tracks) {}

  // Appends to `indices` the track of each box for which `is_evaluated` is set. Returns each box's
  // position in `indices`, or -1.
  std::vector<int> AddFrame(const AnnotatedImage& image, const std::vector<bool>& is_evaluated,
                            std::vector<int>& indices) {
    // Each video has ids of its own.
    if (!image.annotations.empty() && std::exchange(video_, image.video) != image.video) {
      index_.clear();
    }
    std::vector<int> positions(is_evaluated.size(), -1);
    for (size_t i = 0; i < is_evaluated.size(); ++i) {
      if (!is_evaluated[i]) continue;
      const Annotation& annotation = image.annotations[i];
      if (!annotation.track_id) {
        ThrowInputError(image, annotation,
                        "a box has no track id; `vinea eval boxes` scores detections");
      }
      const int64_t id = *annotation.track_id;
      const auto [entry, is_new] = index_.try_emplace(id, tracks_->size(), nullptr);
      auto& [index, last_image] = entry->second;
      if (std::exchange(last_image, &image) == &image) {
        ThrowInputError(
            image, annotation,
            fmt::format("the id {} has two boxes in one frame; give each its own id", id));
      }
      if (is_new) tracks_->push_back({id});
      ++(*tracks_)[index].box_count;
      positions[i] = static_cast<int>(indices.size());
      indices.push_back(index);
    }
    return positions;
  }

 private:
  [[noreturn]] void ThrowInputError(const AnnotatedImage& image, const Annotation& annotation,
                                    std::string_view cause) const {
    throw InputError(
        "{}, {}: {}", dataset_->source.string(),
        annotation.line > 0 ? fmt::format("line {}", annotation.line) : GetImageFileName(image),
        cause);
  }

  const Dataset* dataset_;
  std::vector<TrackOverlaps::Track>* tracks_;
  std::string_view video_;
  std::unordered_map<int64_t, std::pair<int, const AnnotatedImage*>> index_;
};

std::vector<Overlap> ComputeAllOverlaps(const ImagePair& images) {
  std::vector<Overlap> overlaps;
  for (int row = 0; const Annotation& ground_truth : images.ground_truth->annotations) {
    for (int column = 0; const Annotation& prediction : images.predictions->annotations) {
      const double iou = ComputeCornerIou(ground_truth.box, prediction.box);
      if (iou > 0) overlaps.push_back({row, column, iou});
      ++column;
    }
    ++row;
  }
  return overlaps;
}

// All predictions are evaluated, except those matched with a distractor and crowd regions without
// an id.
std::vector<bool> SelectEvaluatedPredictions(const Dataset& ground_truth, const ImagePair& images,
                                             std::span<const Overlap> overlaps, MotRules rules) {
  std::vector<bool> is_evaluated;
  is_evaluated.reserve(images.predictions->annotations.size());
  for (const Annotation& prediction : images.predictions->annotations) {
    is_evaluated.push_back(!prediction.crowd || prediction.track_id.has_value());
  }
  const auto compute_gain = [](const Overlap& overlap) {
    return overlap.iou < 0.5 - kIouEpsilon ? 0 : overlap.iou;
  };
  const auto matches_distractor = [&](const Overlap& overlap) {
    return compute_gain(overlap) > 0 &&
           IsDistractor(
               GetClassId(ground_truth, images.ground_truth->annotations[overlap.row].category),
               rules);
  };
  if (std::ranges::none_of(overlaps, matches_distractor)) return is_evaluated;
  std::vector<double> gains;
  std::ranges::transform(overlaps, std::back_inserter(gains), compute_gain);
  for (const Overlap& match : MatchOverlaps(
           overlaps, gains, images.ground_truth->annotations.size(), is_evaluated.size())) {
    if (matches_distractor(match)) is_evaluated[match.column] = false;
  }
  return is_evaluated;
}

}  // namespace

MotRules InferMotRules(const Dataset& ground_truth) {
  if (ground_truth.classes.empty() || GetClassId(ground_truth, 0) != kPedestrian ||
      GetClassId(ground_truth, static_cast<int>(ground_truth.classes.size()) - 1) > kLastMotClass ||
      (ground_truth.classes_named && ground_truth.classes.front() != "pedestrian")) {
    return MotRules::kMot15;
  }
  // MOTChallenge flags its other classes with 0. Numbered classes of fruit have no such flags.
  const auto is_flagged_other_class = [](const Annotation& box) {
    return box.crowd && box.category != 0;
  };
  if (!ground_truth.classes_named && CountAnnotations(ground_truth, is_flagged_other_class) == 0) {
    return MotRules::kMot15;
  }
  const bool mot20 =
      !ground_truth.images.empty() && ground_truth.images.front().video.starts_with("MOT20");
  return mot20 ? MotRules::kMot20 : MotRules::kMot17;
}

TrackOverlaps FindOverlaps(const Dataset& ground_truth, const Dataset& predictions,
                           std::span<const ImagePair> frames, MotRules rules) {
  if (rules == MotRules::kAuto) rules = InferMotRules(ground_truth);
  TrackOverlaps sequence;
  TrackIndex ground_truth_tracks(ground_truth, sequence.ground_truth);
  TrackIndex predicted_tracks(predictions, sequence.predictions);
  std::unordered_map<int64_t, int> pairs;
  for (const ImagePair& images : frames) {
    const std::vector<Overlap> overlaps = ComputeAllOverlaps(images);
    std::vector<bool> is_ground_truth_evaluated;
    is_ground_truth_evaluated.reserve(images.ground_truth->annotations.size());
    for (const Annotation& annotation : images.ground_truth->annotations) {
      is_ground_truth_evaluated.push_back(
          !annotation.crowd && (rules == MotRules::kMot15 ||
                                GetClassId(ground_truth, annotation.category) == kPedestrian));
    }
    FrameOverlaps& frame = sequence.frames.emplace_back();
    frame.number = std::max(images.ground_truth->frame, images.predictions->frame);
    if (frame.number == 0) frame.number = static_cast<int>(sequence.frames.size());
    const std::vector<int> rows = ground_truth_tracks.AddFrame(
        *images.ground_truth, is_ground_truth_evaluated, frame.ground_truth);
    const std::vector<int> columns = predicted_tracks.AddFrame(
        *images.predictions, SelectEvaluatedPredictions(ground_truth, images, overlaps, rules),
        frame.predictions);
    for (const Overlap& overlap : overlaps) {
      const int row = rows[overlap.row];
      const int column = columns[overlap.column];
      if (row < 0 || column < 0) continue;
      const TrackOverlaps::Pair pair{frame.ground_truth[row], frame.predictions[column]};
      const auto [entry, is_new] = pairs.try_emplace(
          int64_t{pair.ground_truth} * INT32_MAX + pair.predictions, sequence.pairs.size());
      if (is_new) sequence.pairs.push_back(pair);
      frame.overlaps.push_back({row, column, overlap.iou, entry->second});
    }
  }
  return sequence;
}

std::vector<Overlap> MatchOverlaps(std::span<const Overlap> overlaps, std::span<const double> gains,
                                   size_t rows, size_t columns) {
  std::vector<Overlap> matched;
  if (overlaps.empty()) return matched;
  // The dense matrix includes empty rows and columns, since their positions break ties.
  cv::Mat1d matrix(static_cast<int>(rows), static_cast<int>(columns), 0.0);
  for (size_t i = 0; i < overlaps.size(); ++i)
    matrix(overlaps[i].row, overlaps[i].column) = gains[i];
  auto next = overlaps.begin();
  for (const Match& match : SolveLinearAssignment(matrix)) {
    while (next->row != match.row || next->column != match.column) ++next;
    matched.push_back(*next);
  }
  return matched;
}

}  // namespace vinea
