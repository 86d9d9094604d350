#pragma once

#include <opencv2/core/types.hpp>
#include <vector>

#include "vinea/flow/sparse_flow.h"

namespace vinea {

// One point track in one frame.
struct Observation {
  int id = 0;
  // In full-size pixels.
  cv::Point2f pixel;
  cv::Vec3b bgr;
};

// The observations of one frame, in ascending order of id.
using Observations = std::vector<Observation>;

// Matches the observations that have the same id in both frames.
[[nodiscard]] inline std::vector<PointMatch> MatchObservations(const Observations& from,
                                                               const Observations& to) {
  std::vector<PointMatch> matches;
  auto later = to.begin();
  for (const Observation& earlier : from) {
    while (later != to.end() && later->id < earlier.id) ++later;
    if (later != to.end() && later->id == earlier.id) {
      matches.push_back({earlier.pixel, later->pixel});
    }
  }
  return matches;
}

}  // namespace vinea
