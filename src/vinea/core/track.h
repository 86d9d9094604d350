#pragma once

#include <vector>

#include "vinea/core/box.h"

namespace vinea {

// A track's box in one frame.
struct TrackBox {
  // From 1, in display order.
  int frame = 0;
  double time_s = 0;
  Box box;
  // The detector's score in this frame; 0 if the box was propagated by optical flow alone.
  float score = 0;
};

// One object through a video.
struct Track {
  int id = 0;
  int category = 0;
  // The track score, from 0 to 1, aggregated over all of its detections.
  float score = 0;
  // In frame order, at most one for each frame.
  std::vector<TrackBox> boxes;
};

}  // namespace vinea
