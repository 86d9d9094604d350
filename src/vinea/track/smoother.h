#pragma once

#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"

namespace vinea {

// Sets each state's `smoothed_box`, by a robust Rauch-Tung-Striebel smoother of each edge with the
// flow as its motion model. Where the frame truncates a bunch, the box extends past the border.
void SmoothTracklet(Tracklet& tracklet, const FlowFrames& frames, const TrackerOptions& options);

}  // namespace vinea
