#pragma once

#include <span>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/sfm/observation.h"
#include "vinea/track/detected_frame.h"

namespace vinea {

struct SfmTrackerOptions {
  // A path of fewer detections is discarded.
  size_t min_length = 5;
};

// The tracker of Santos et al. 2020. Detections are the nodes of a graph, and the weight of an edge
// between different frames is the number of points that both boxes contain. Each node keeps only
// its maximum-weight incoming and outgoing edges, and each remaining path is a track.
//
// The paper does not specify how conflicts are resolved. Here edges are selected greedily, frame by
// frame, in descending weight, among the nodes that have none yet.
//
// `frames` are in order, and `points` is what Correspondences() gives. Tracks have no ids yet.
[[nodiscard]] std::vector<Track> TrackBySharedPoints(std::span<const DetectedFrame> frames,
                                                     std::span<const Observations> points,
                                                     const SfmTrackerOptions& options = {});

}  // namespace vinea
