#pragma once

#include <span>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/core/track.h"
#include "vinea/dataset/dataset.h"
#include "vinea/flow/feature_matching.h"

namespace vinea {

// The boxes of `tracks`, frame by frame: element i holds frame i + 1. Each has its track's id, and
// its own detection's score or, if it was propagated, its track's.
[[nodiscard]] std::vector<std::vector<Annotation>> GroupAnnotationsByFrame(
    std::span<const Track> tracks, int frame_count);

// A keyframe's detections and features, for the paper's propagation method.
struct FeatureKeyframe {
  FeatureKeyframe(std::vector<Detection> boxes, const Features& features);

  std::vector<Detection> detections;
  // Only those inside a box.
  Features box_features;
};

// The paper's method: each box keeps its size and is centered on its matched points in `later`.
// A box with no match is dropped.
[[nodiscard]] std::vector<Detection> PropagateByFeatures(const FeatureKeyframe& keyframe,
                                                         const Features& later);

// The same method, with arbitrary `matches` from the keyframe to a later frame.
[[nodiscard]] std::vector<Detection> PropagateByMatches(std::span<const Detection> detections,
                                                        const std::vector<PointMatch>& matches);

}  // namespace vinea
