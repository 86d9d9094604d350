#pragma once

#include <optional>
#include <span>
#include <vector>

#include "vinea/sfm/camera.h"

namespace vinea {

// A scene point in inverse depth parameterization: x/z, y/z and 1/z in the frame of an anchor pose.
// Far points, which constrain the rotation best, are as well conditioned as near ones.
struct Landmark {
  Pose anchor;
  cv::Vec3d coordinates;

  [[nodiscard]] double GetInverseDepth() const { return coordinates[2]; }
  // The point in the camera frame of `pose`, times its inverse depth.
  [[nodiscard]] cv::Vec3d TransformToCameraScaled(const Pose& pose) const {
    return pose.rotation * (anchor.rotation.t() * cv::Vec3d(coordinates[0], coordinates[1], 1) +
                            (anchor.center - pose.center) * GetInverseDepth());
  }
  // For an inverse depth above 0.
  [[nodiscard]] cv::Vec3d GetPosition() const {
    return anchor.TransformToWorld(cv::Vec3d(coordinates[0], coordinates[1], 1) /
                                   GetInverseDepth());
  }
};

// Infinite if the landmark is behind the camera.
[[nodiscard]] double ComputeReprojectionErrorPx(const Camera& camera, const Pose& pose,
                                                const Landmark& landmark, cv::Point2d pixel);

// The landmark on the ray through `pixel` that lies nearest to the ray `other`.
[[nodiscard]] Landmark TriangulateLandmark(const Camera& camera, const Pose& pose,
                                           cv::Point2d pixel, const Ray& other);

struct LandmarkObservation {
  const Landmark* landmark = nullptr;
  cv::Point2d pixel;
};

// Refines `pose`, typically an adjacent frame's, from 2D-3D correspondences. Residuals well above
// `noise_px` are downweighted.
[[nodiscard]] Pose RefineAbsolutePose(const Camera& camera, Pose pose,
                                      std::span<const LandmarkObservation> observations,
                                      double noise_px);

struct BundleAdjustmentProblem {
  struct Measurement {
    size_t pose = 0;
    size_t landmark = 0;
    cv::Point2d pixel;
  };

  Camera camera;
  std::vector<Pose> poses;
  // This many of the first poses are constant.
  size_t constant_pose_count = 1;
  std::vector<Landmark> landmarks;
  std::vector<Measurement> measurements;
};

struct BundleAdjustmentOptions {
  int iterations = 5;
  double noise_px = 1;
  // If set, the intrinsics are estimated too, and stay near it where the motion does not constrain
  // them.
  std::optional<Camera> prior;
};

// Bundle adjustment in Ceres, on one thread. Returns the mean robust cost of a measurement.
double RunBundleAdjustment(BundleAdjustmentProblem& bundle, const BundleAdjustmentOptions& options);

}  // namespace vinea
