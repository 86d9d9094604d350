#pragma once

#include <cstddef>
#include <opencv2/core/types.hpp>
#include <optional>
#include <string>
#include <vector>

namespace vinea {

// Per report. They take under 20 MB, which a phone can open.
inline constexpr size_t kMaxThumbnailCount = 2000;

// Of a bunch's visible part. Each is nullopt where it is unknown.
struct BunchMeasurements {
  // In the coordinates of CountResult::camera_path.
  std::optional<cv::Point3d> position;
  // Of the mask, in full-size pixels.
  std::optional<double> area_px;
  // The mean CIELAB color within the mask, taking the video as sRGB: L* from 0 to 100, a* and b*.
  std::optional<cv::Vec3d> color_lab;
  // These three need CountOptions::length_m. `along_m` is from the stretch's start.
  std::optional<double> along_m;
  std::optional<double> length_cm;
  std::optional<double> width_cm;
};

// Everything about one bunch except its track's boxes.
struct BunchRecord {
  int id = 0;
  // Of the frame that shows it best, from which the thumbnail is taken.
  double time_s = 0;
  // The mean score of its detections.
  float score = 0;
  // The thumbnail, with the outline drawn on; empty if there is none.
  std::string jpeg;
  // Of being a real bunch of the near row. Reports sort by it.
  double probability = 1;
  // The frame of `time_s`.
  int frame_number = 0;
  BunchMeasurements measurements;
  // The mask's contours in that frame, as fractions of the box from its top-left corner.
  std::vector<std::vector<cv::Point2f>> outline;
};

}  // namespace vinea
