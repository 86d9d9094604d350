#pragma once

#include <optional>

#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"

namespace vinea {

// Triangulates the centers of the smoothed boxes. Returns nullopt if the frames have no poses, or
// too little parallax for the residuals.
[[nodiscard]] std::optional<BunchLandmark> TriangulateTracklet(const Tracklet& tracklet,
                                                               const FlowFrames& frames,
                                                               const TrackerOptions& options);

}  // namespace vinea
