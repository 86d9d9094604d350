#pragma once

#include <opencv2/core/matx.hpp>
#include <opencv2/core/types.hpp>
#include <optional>
#include <span>

namespace vinea {

// A pinhole with its principal point in the middle and two terms of radial distortion, which is
// COLMAP's RADIAL. With one term, a phone's lens bends a straight row into an arc. Its axes are x
// to the right, y down and z forward.
struct Camera {
  cv::Size size;
  double focal_px = 1;
  // Of the radius squared, and of its fourth power.
  cv::Vec2d radial;

  // The radial distortion factor at `radius_squared` in normalized coordinates (z = 1).
  [[nodiscard]] double ComputeDistortionFactor(double radius_squared) const;

  // Projects a point in the camera frame, with z > 0, to a pixel.
  [[nodiscard]] cv::Point2d Project(const cv::Vec3d& point) const;
  // The point at z = 1 that projects to `pixel`.
  [[nodiscard]] cv::Vec3d Unproject(cv::Point2d pixel) const;
};

struct Pose {
  // From the world frame to the camera frame.
  cv::Matx33d rotation = cv::Matx33d::eye();
  // The camera center in world coordinates.
  cv::Vec3d center;

  [[nodiscard]] cv::Vec3d TransformToCamera(const cv::Vec3d& point) const {
    return rotation * (point - center);
  }
  [[nodiscard]] cv::Vec3d TransformToWorld(const cv::Vec3d& point) const {
    return rotation.t() * point + center;
  }
};

struct Ray {
  cv::Vec3d origin;
  // Of length 1.
  cv::Vec3d direction;
};

// The viewing ray through `pixel`, in world coordinates.
[[nodiscard]] Ray BackProjectRay(const Camera& camera, const Pose& pose, cv::Point2d pixel);

struct Triangulation {
  cv::Vec3d point;
  // About the widest angle between two of the rays. The distance is uncertain by about the rays'
  // error divided by this.
  double parallax_rad = 0;
  // The RMS angular error of the rays.
  double error_rad = 0;
};

// The point that minimizes the angular error. Returns nullopt if `rays` has fewer than two
// elements, or they are parallel or meet behind a camera. Linear in the number of rays.
[[nodiscard]] std::optional<Triangulation> TriangulatePoint(std::span<const Ray> rays);

}  // namespace vinea
