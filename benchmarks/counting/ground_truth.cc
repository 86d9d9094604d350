#include "benchmarks/counting/ground_truth.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace vinea::benchmark {
namespace {

// Returns null if no box of the frame overlaps `box` enough.
const Annotation* FindBestMatch(const Dataset& ground_truth, int frame, const Box& box) {
  double best_iou = 0.3;
  const Annotation* best = nullptr;
  const auto image = std::ranges::find(ground_truth.images, frame, &AnnotatedImage::frame);
  if (image == ground_truth.images.end()) return nullptr;
  for (const Annotation& annotation : image->annotations) {
    if (const double iou = ComputeIou(annotation.box, box); iou >= best_iou) {
      best_iou = iou;
      best = &annotation;
    }
  }
  return best;
}

}  // namespace

std::string FormatGroundTruth(std::span<const std::vector<Annotation>> frames) {
  std::map<int64_t, int> visible_frame_counts;
  for (const Annotation& bunch : frames | std::views::join) {
    if (bunch.visibility >= kMinCountedVisibility) ++visible_frame_counts[bunch.track_id.value()];
  }
  std::string rows;
  for (size_t i = 0; i < frames.size(); ++i) {
    for (const Annotation& bunch : frames[i]) {
      const bool is_evaluated =
          bunch.visibility >= kMinEvaluatedVisibility &&
          visible_frame_counts[bunch.track_id.value()] >= kMinCountedFrameCount;
      rows += fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:d},1,{:.3f}\n", i + 1,
                          bunch.track_id.value(), bunch.box.x, bunch.box.y, bunch.box.width,
                          bunch.box.height, is_evaluated, bunch.visibility.value());
    }
  }
  return rows;
}

TrackingMetrics ScoreSequence(const Dataset& ground_truth, Dataset predictions) {
  std::set<int64_t> counted_bunch_ids;
  for (const AnnotatedImage& image : ground_truth.images) {
    for (const Annotation& bunch : image.annotations) {
      if (!bunch.crowd) counted_bunch_ids.insert(bunch.track_id.value());
    }
  }
  struct TrackMatches {
    int box_count = 0;
    std::map<int64_t, int> match_counts_by_bunch_id;
  };
  std::map<int64_t, TrackMatches> tracks;
  for (AnnotatedImage& image : predictions.images) {
    std::erase_if(image.annotations, [&](const Annotation& prediction) {
      const Annotation* match = FindBestMatch(ground_truth, image.frame, prediction.box);
      TrackMatches& track = tracks[prediction.track_id.value()];
      ++track.box_count;
      if (match != nullptr) ++track.match_counts_by_bunch_id[match->track_id.value()];
      return match != nullptr && match->crowd;
    });
  }
  std::set<int64_t> excluded_bunch_ids;
  for (const TrackMatches& track : tracks | std::views::values) {
    for (const auto& [bunch_id, match_count] : track.match_counts_by_bunch_id) {
      if (2 * match_count > track.box_count && !counted_bunch_ids.contains(bunch_id))
        excluded_bunch_ids.insert(bunch_id);
    }
  }
  TrackingMetrics metrics =
      ComputeTrackingMetrics(ground_truth, predictions, {.rules = MotRules::kMot15});
  metrics.count = std::ssize(tracks) - std::ssize(excluded_bunch_ids);
  return metrics;
}

}  // namespace vinea::benchmark
