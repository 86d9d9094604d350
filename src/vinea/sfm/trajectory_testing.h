#pragma once

// Trajectory metrics for *_test.cc files.

#include <algorithm>
#include <cmath>
#include <opencv2/calib3d.hpp>
#include <vector>

#include "vinea/sfm/reconstruction.h"

namespace vinea {

// As fractions of the ground-truth trajectory's length.
struct TrajectoryError {
  double rms = 0;
  double max = 0;
};

// After similarity alignment. Throws unless every frame has a pose in the first submap.
inline TrajectoryError ComputeTrajectoryError(const Reconstruction& reconstruction,
                                              const std::vector<cv::Vec3d>& ground_truth) {
  std::vector<cv::Vec3d> centers;
  for (const std::optional<PosedFrame>& posed_frame : reconstruction.posed_frames) {
    CV_Assert(posed_frame && posed_frame->submap_index == 0);
    centers.push_back(posed_frame->pose.center);
  }
  double scale = 1;
  const cv::Matx34d fit = cv::estimateAffine3D(centers, ground_truth, &scale);
  TrajectoryError error;
  double length = 0;
  for (size_t i = 0; i < ground_truth.size(); ++i) {
    const cv::Vec3d scaled = centers[i] * scale;
    const double distance =
        cv::norm(fit * cv::Vec4d(scaled[0], scaled[1], scaled[2], 1) - ground_truth[i]);
    error = {error.rms + distance * distance, std::max(error.max, distance)};
    if (i > 0) length += cv::norm(ground_truth[i] - ground_truth[i - 1]);
  }
  return {std::sqrt(error.rms / static_cast<double>(ground_truth.size())) / length,
          error.max / length};
}

}  // namespace vinea
