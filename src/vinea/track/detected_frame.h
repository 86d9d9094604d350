#pragma once

#include <vector>

#include "vinea/core/detection.h"
#include "vinea/core/track.h"

namespace vinea {

// A keyframe and its detections.
struct DetectedFrame {
  // From 1.
  int number = 0;
  double time_s = 0;
  std::vector<Detection> detections;

  [[nodiscard]] TrackBox MakeTrackBox(size_t index) const {
    return {number, time_s, detections[index].box, detections[index].score};
  }
};

}  // namespace vinea
