#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/media/image_source.h"

namespace vinea {

// Travel is the displacement of the nearer part of the scene in the image, with x in frame widths
// and y in frame heights. A bunch crosses the frame in a travel of about 1.
struct KeyframeOptions {
  // Optical flow and poses are computed after this travel; on every frame if it is 0.
  double flow_spacing = 0.02;
  // The detector runs after this travel.
  double detection_spacing = 0.1;
};

struct CameraTravel {
  // Since the first frame. It never decreases, and sway within `detection_spacing` adds nothing.
  double travel = 0;
  // The net displacement since the first frame, in frame widths and heights.
  cv::Point2d offset;
  bool needs_flow = false;
  // Implies `needs_flow`.
  bool needs_detection = false;
};

// Selects frames by camera travel, which it measures by Lucas-Kanade flow on a thumbnail. It reads
// no timestamp, so pauses and repeated frames select nothing.
class KeyframeSelector {
 public:
  explicit KeyframeSelector(const KeyframeOptions& options) : options_(options) {}

  // The input of AddFrame(). Thread-safe.
  [[nodiscard]] static cv::Mat MakeThumbnail(const cv::Mat& gray);

  // For every frame, in order.
  CameraTravel AddFrame(const cv::Mat& thumbnail);

 private:
  KeyframeOptions options_;
  // The last frame that needed flow, and its offset.
  cv::Mat reference_;
  cv::Point2d reference_offset_;
  // For each grid point, the displacement from the last keyframe to `reference_`.
  std::vector<cv::Point2d> displacements_;
  double keyframe_travel_ = 0;
  double travel_ = 0;
};

}  // namespace vinea
