#pragma once

#include <opencv2/core/types.hpp>

namespace vinea {

// A pinhole camera. World coordinates are in meters: x runs along the row, y points down from the
// ground, and z points away from the camera path, with the near row at z = 0.
struct PinholeCamera {
  cv::Size size;
  float focal_px = 1;
  cv::Point3f position_m;
  // The camera's axes in the world: the rows of the rotation from world to camera.
  cv::Point3f right{1, 0, 0};
  cv::Point3f down{0, 1, 0};
  cv::Point3f forward{0, 0, 1};

  // Sets the orientation relative to facing the row. Positive angles turn right, up and clockwise.
  void SetOrientation(float yaw_rad, float pitch_rad, float roll_rad);

  // x and y in pixels from the frame's top-left corner, and z the depth in meters.
  [[nodiscard]] cv::Point3f Project(cv::Point3f point_m) const {
    const cv::Point3f offset = point_m - position_m;
    const float depth = offset.dot(forward);
    return {static_cast<float>(size.width) / 2 + focal_px * offset.dot(right) / depth,
            static_cast<float>(size.height) / 2 + focal_px * offset.dot(down) / depth, depth};
  }

  // Through the center of a pixel, scaled to a depth of one meter.
  [[nodiscard]] cv::Point3f GetRay(int column, int row) const {
    const float x = static_cast<float>(2 * column + 1 - size.width) / (2 * focal_px);
    const float y = static_cast<float>(2 * row + 1 - size.height) / (2 * focal_px);
    return forward + right * x + down * y;
  }
};

}  // namespace vinea
