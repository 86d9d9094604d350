#pragma once

#include <span>
#include <vector>

#include "vinea/track/cluster.h"

namespace vinea {

// The boxes of a cluster in every video frame that shows it, in pixels of the uncropped frame.
// Between flow frames they follow the camera's offset.
[[nodiscard]] std::vector<TrackBox> InterpolateBoxes(const Cluster& cluster,
                                                     const FlowFrames& frames,
                                                     std::span<const FrameRecord> records,
                                                     const TrackerOptions& options);

// See TrackedBunch::crossing_time_s. Where `track` has no box on the center line, its nearest box
// is extrapolated by the camera's offset.
[[nodiscard]] double ComputeCrossingTimeS(const Track& track, std::span<const FrameRecord> records);

}  // namespace vinea
