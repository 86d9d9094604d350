#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vinea/sfm/loop_closure.h"
#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"

namespace vinea {

// Flow, landmarks and loop closures each transfer one tracklet's box into the other's frames. Each
// gives a confidence from 0 to 1, and an overlap that is scaled by it, so a missing cue adds 0.
enum EdgeFeature : uint8_t {
  kEdgeBias,
  kFlowConfidence,
  kFlowOverlap,
  kReprojectionConfidence,
  kReprojectionOverlap,
  // exp(-d), where d is the Mahalanobis distance between the landmarks.
  kLandmarkProximity,
  // It increases with the normalized cross-correlation of the two appearances.
  kLoopConfidence,
  kLoopOverlap,
};
using EdgeFeatures = decltype(TrackerWeights::edge);

struct AssociationEdge {
  int first = 0;
  int second = 0;
  EdgeFeatures features;
  // The two are detected side by side.
  bool is_cannot_link = false;
};

// The edges between the tracklets that some cue puts near each other. `tracklets` must be smoothed
// and triangulated.
[[nodiscard]] std::vector<AssociationEdge> BuildAssociationGraph(
    std::span<const Tracklet* const> tracklets, const FlowFrames& frames,
    std::span<const LoopClosure> loop_closures, const TrackerOptions& options);

}  // namespace vinea
