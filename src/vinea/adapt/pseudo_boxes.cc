#include "vinea/adapt/pseudo_boxes.h"

#include <algorithm>
#include <utility>

namespace vinea {

std::vector<std::vector<Annotation>> GroupAnnotationsByFrame(std::span<const Track> tracks,
                                                             int frame_count) {
  std::vector<std::vector<Annotation>> annotations(frame_count);
  for (const Track& track : tracks) {
    for (const TrackBox& box : track.boxes) {
      annotations.at(box.frame - 1)
          .push_back({.box = box.box,
                      .category = track.category,
                      .score = box.score > 0 ? box.score : track.score,
                      .track_id = track.id});
    }
  }
  return annotations;
}

FeatureKeyframe::FeatureKeyframe(std::vector<Detection> boxes, const Features& features)
    : detections(std::move(boxes)) {
  std::vector<Box> regions(detections.size());
  std::ranges::transform(detections, regions.begin(), &Detection::box);
  box_features = SelectFeaturesInBoxes(features, regions);
}

std::vector<Detection> PropagateByFeatures(const FeatureKeyframe& keyframe, const Features& later) {
  return PropagateByMatches(keyframe.detections, MatchFeatures(keyframe.box_features, later));
}

std::vector<Detection> PropagateByMatches(std::span<const Detection> detections,
                                          const std::vector<PointMatch>& matches) {
  std::vector<Detection> propagated;
  for (const Detection& detection : detections) {
    if (const auto box = CenterBoxOnMatches(detection.box, matches)) {
      propagated.push_back({*box, detection.score, detection.category});
    }
  }
  return propagated;
}

}  // namespace vinea
