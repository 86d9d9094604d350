#include "vinea/sfm/bundle_adjustment.h"

#include <ceres/loss_function.h>
#include <ceres/normal_prior.h>
#include <ceres/problem.h>
#include <ceres/sized_cost_function.h>
#include <ceres/solver.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

// Ceres logs a warning for a failed step even when it is SILENT, and then recovers. glog's level is
// process-wide, so the host's level is restored when the last concurrent solve ends.
class CeresWarningGuard {
 public:
  CeresWarningGuard() {
    const std::scoped_lock lock(mutex);
    if (instance_count++ > 0) return;
    host_level = FLAGS_minloglevel;
    FLAGS_minloglevel = std::max<int>(host_level, google::GLOG_ERROR);
  }
  CeresWarningGuard(const CeresWarningGuard&) = delete;
  CeresWarningGuard& operator=(const CeresWarningGuard&) = delete;
  ~CeresWarningGuard() {
    const std::scoped_lock lock(mutex);
    if (--instance_count == 0) FLAGS_minloglevel = host_level;
  }

 private:
  static inline std::mutex mutex;
  static inline int instance_count = 0;
  static inline int host_level = 0;
};

// The prior's standard deviations; the first is relative. They only bound the intrinsics where
// those are unobservable. A tighter prior leaves residual distortion, which bends a straight row
// into an arc.
constexpr double kFocalDeviation = 0.2;
constexpr double kRadialDeviation = 0.1;
constexpr double kMinZ = 1e-3;

using Matx26d = cv::Matx<double, 2, 6>;

cv::Matx33d MakeSkewSymmetricMatrix(const cv::Vec3d& v) {
  return {0, -v[2], v[1], v[2], 0, -v[0], -v[1], v[0], 0};
}

// Rotates `pose` by the first three elements of `step`, a Cayley vector, and translates it by the
// last three.
Pose ApplyPoseUpdate(const Pose& pose, const cv::Vec6d& step) {
  const cv::Vec3d cayley_vector(step.val);
  const cv::Matx33d cross = MakeSkewSymmetricMatrix(cayley_vector);
  return {pose.rotation + (cross + cross * cross * 0.5) * pose.rotation *
                              (4 / (4 + cayley_vector.dot(cayley_vector))),
          pose.center + cv::Vec3d(step[3], step[4], step[5])};
}

// A landmark's projection and its Jacobians. They are analytic, since automatic differentiation
// costs about three times as much, and counting is time-critical.
class Projection {
 public:
  Projection(const Camera& camera, const Pose& pose, const Landmark& landmark)
      : camera_(camera),
        pose_(pose),
        landmark_(landmark),
        point_(landmark.TransformToCameraScaled(pose)) {
    point_[2] = std::max(point_[2], kMinZ);
    normalized_point_ = {point_[0] / point_[2], point_[1] / point_[2]};
    const cv::Matx22d distortion_jacobian =
        cv::Matx22d::eye() *
            camera.ComputeDistortionFactor(normalized_point_.dot(normalized_point_)) +
        normalized_point_ * normalized_point_.t() *
            (2 * camera.radial[0] +
             4 * camera.radial[1] * normalized_point_.dot(normalized_point_));
    point_jacobian_ = distortion_jacobian *
                      cv::Matx23d(1, 0, -normalized_point_[0], 0, 1, -normalized_point_[1]) *
                      (camera.focal_px / point_[2]);
  }

  [[nodiscard]] cv::Vec2d ComputeResidual(cv::Point2d pixel) const {
    return camera_.Project(point_) - pixel;
  }

  [[nodiscard]] Matx26d ComputePoseJacobian() const {
    const cv::Matx23d d_rotation = point_jacobian_ * MakeSkewSymmetricMatrix(-point_);
    const cv::Matx23d d_center = point_jacobian_ * pose_.rotation * -landmark_.GetInverseDepth();
    return {d_rotation(0, 0), d_rotation(0, 1), d_rotation(0, 2), d_center(0, 0),
            d_center(0, 1),   d_center(0, 2),   d_rotation(1, 0), d_rotation(1, 1),
            d_rotation(1, 2), d_center(1, 0),   d_center(1, 1),   d_center(1, 2)};
  }

  [[nodiscard]] cv::Matx23d ComputeLandmarkJacobian() const {
    const cv::Matx33d& axes = landmark_.anchor.rotation;
    const cv::Vec3d baseline = landmark_.anchor.center - pose_.center;
    return point_jacobian_ * pose_.rotation *
           cv::Matx33d(axes(0, 0), axes(1, 0), baseline[0], axes(0, 1), axes(1, 1), baseline[1],
                       axes(0, 2), axes(1, 2), baseline[2]);
  }

  // With respect to the inverse focal length and the radial terms.
  [[nodiscard]] cv::Matx23d ComputeIntrinsicsJacobian() const {
    const double radius_squared = normalized_point_.dot(normalized_point_);
    return normalized_point_ *
           cv::Matx13d(-camera_.focal_px * camera_.ComputeDistortionFactor(radius_squared),
                       radius_squared, radius_squared * radius_squared) *
           camera_.focal_px;
  }

 private:
  const Camera& camera_;
  const Pose& pose_;
  const Landmark& landmark_;
  cv::Vec3d point_;
  cv::Vec2d normalized_point_;
  cv::Matx23d point_jacobian_;
};

// The parameter blocks are a pose update, the landmark's coordinates, and the intrinsics. Under
// lateral motion the landmarks nearly compensate for a change of focal length, in proportion to its
// inverse. With the inverse as the parameter, the cost valley is straight and few iterations
// suffice.
class ReprojectionCost final : public ceres::SizedCostFunction<2, 6, 3, 3> {
 public:
  ReprojectionCost(const BundleAdjustmentProblem& bundle,
                   const BundleAdjustmentProblem::Measurement& measurement)
      : bundle_(bundle), measurement_(measurement) {}

  bool Evaluate(const double* const* blocks, double* residuals, double** jacobians) const override {
    if (blocks[2][0] <= 0) return false;
    const Pose pose = ApplyPoseUpdate(bundle_.poses[measurement_.pose], cv::Vec6d(blocks[0]));
    const Landmark landmark{bundle_.landmarks[measurement_.landmark].anchor, cv::Vec3d(blocks[1])};
    const Camera camera{bundle_.camera.size, 1 / blocks[2][0], {blocks[2][1], blocks[2][2]}};
    const Projection projection(camera, pose, landmark);
    std::ranges::copy(projection.ComputeResidual(measurement_.pixel).val, residuals);
    if (jacobians == nullptr) return true;
    // The update is small, so the Jacobian of an incremental rotation approximates that of the
    // update.
    if (jacobians[0] != nullptr)
      std::ranges::copy(projection.ComputePoseJacobian().val, jacobians[0]);
    if (jacobians[1] != nullptr)
      std::ranges::copy(projection.ComputeLandmarkJacobian().val, jacobians[1]);
    if (jacobians[2] != nullptr)
      std::ranges::copy(projection.ComputeIntrinsicsJacobian().val, jacobians[2]);
    return true;
  }

 private:
  const BundleAdjustmentProblem& bundle_;
  const BundleAdjustmentProblem::Measurement& measurement_;
};

// One array, because Ceres orders blocks by their addresses, and results must not depend on those.
class ParameterBlocks {
 public:
  explicit ParameterBlocks(const BundleAdjustmentProblem& bundle)
      : pose_count_(bundle.poses.size()),
        values_(3 + 6 * pose_count_ + 3 * bundle.landmarks.size()) {
    values_[0] = 1 / bundle.camera.focal_px;
    values_[1] = bundle.camera.radial[0];
    values_[2] = bundle.camera.radial[1];
    for (size_t i = 0; i < bundle.landmarks.size(); ++i) {
      std::ranges::copy(bundle.landmarks[i].coordinates.val, GetLandmarkBlock(i));
    }
  }

  double* GetIntrinsicsBlock() { return values_.data(); }
  double* GetPoseBlock(size_t i) { return &values_[3 + 6 * i]; }
  double* GetLandmarkBlock(size_t i) { return &values_[3 + 6 * pose_count_ + 3 * i]; }

  void CopyInto(BundleAdjustmentProblem& bundle) {
    bundle.camera.focal_px = 1 / values_[0];
    bundle.camera.radial[0] = values_[1];
    bundle.camera.radial[1] = values_[2];
    for (size_t i = 0; i < pose_count_; ++i) {
      bundle.poses[i] = ApplyPoseUpdate(bundle.poses[i], cv::Vec6d(GetPoseBlock(i)));
    }
    for (size_t i = 0; i < bundle.landmarks.size(); ++i) {
      bundle.landmarks[i].coordinates = cv::Vec3d(GetLandmarkBlock(i));
    }
  }

 private:
  size_t pose_count_;
  std::vector<double> values_;
};

ceres::NormalPrior MakeIntrinsicsPrior(const Camera& prior, double noise_px) {
  const Eigen::Vector3d weights(noise_px * prior.focal_px / kFocalDeviation,
                                noise_px / kRadialDeviation, noise_px / (2 * kRadialDeviation));
  return {weights.asDiagonal().toDenseMatrix(),
          Eigen::Vector3d(1 / prior.focal_px, prior.radial[0], prior.radial[1])};
}

}  // namespace

double ComputeReprojectionErrorPx(const Camera& camera, const Pose& pose, const Landmark& landmark,
                                  cv::Point2d pixel) {
  const cv::Vec3d point = landmark.TransformToCameraScaled(pose);
  return point[2] > kMinZ ? cv::norm(camera.Project(point) - pixel)
                          : std::numeric_limits<double>::infinity();
}

Landmark TriangulateLandmark(const Camera& camera, const Pose& pose, cv::Point2d pixel,
                             const Ray& other) {
  const cv::Vec3d normalized_point = camera.Unproject(pixel);
  const cv::Vec3d at_infinity = other.direction.cross(pose.rotation.t() * normalized_point);
  const cv::Vec3d inverse_depth_term = other.direction.cross(pose.center - other.origin);
  return {pose,
          {normalized_point[0], normalized_point[1],
           -at_infinity.dot(inverse_depth_term) /
               (inverse_depth_term.dot(inverse_depth_term) + 1e-12)}};
}

// Gauss-Newton with Cauchy weights. Setting up a Ceres problem for each frame would cost more than
// solving it.
Pose RefineAbsolutePose(const Camera& camera, Pose pose,
                        std::span<const LandmarkObservation> observations, double noise_px) {
  constexpr int kMaxIterations = 12;
  constexpr double kConvergenceRad = 2e-5;
  // The first iterations start far from the solution, where every residual is large.
  double scale_px = 64 * noise_px;
  for (int step = 0; step < kMaxIterations; ++step) {
    cv::Matx66d hessian = cv::Matx66d::eye();
    cv::Vec6d negative_gradient;
    for (const auto& [landmark, pixel] : observations) {
      const Projection projection(camera, pose, *landmark);
      const cv::Vec2d error = projection.ComputeResidual(pixel);
      const Matx26d jacobian = projection.ComputePoseJacobian();
      const cv::Matx<double, 6, 2> weighted =
          jacobian.t() * (1 / (1 + error.dot(error) / (scale_px * scale_px)));
      hessian += weighted * jacobian;
      negative_gradient -= weighted * error;
    }
    const cv::Vec6d update = hessian.solve(negative_gradient, cv::DECOMP_CHOLESKY);
    pose = ApplyPoseUpdate(pose, update);
    if (scale_px == noise_px && cv::norm(cv::Vec3d(update.val)) < kConvergenceRad) break;
    scale_px = std::max(scale_px / 4, noise_px);
  }
  return pose;
}

double RunBundleAdjustment(BundleAdjustmentProblem& bundle,
                           const BundleAdjustmentOptions& options) {
  if (bundle.measurements.empty()) return 0;

  ParameterBlocks blocks(bundle);
  ceres::CauchyLoss loss(options.noise_px);
  ceres::NormalPrior prior =
      MakeIntrinsicsPrior(options.prior.value_or(bundle.camera), options.noise_px);
  std::deque<ReprojectionCost> costs;
  ceres::Problem::Options problem_options;
  problem_options.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  problem_options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  problem_options.disable_all_safety_checks = true;
  ceres::Problem problem(problem_options);
  for (const BundleAdjustmentProblem::Measurement& measurement : bundle.measurements) {
    problem.AddResidualBlock(
        &costs.emplace_back(bundle, measurement), &loss, blocks.GetPoseBlock(measurement.pose),
        blocks.GetLandmarkBlock(measurement.landmark), blocks.GetIntrinsicsBlock());
  }
  if (options.prior) {
    problem.AddResidualBlock(&prior, nullptr, blocks.GetIntrinsicsBlock());
  } else {
    problem.SetParameterBlockConstant(blocks.GetIntrinsicsBlock());
  }

  ceres::Solver::Options solver_options;
  solver_options.linear_solver_ordering = std::make_shared<ceres::ParameterBlockOrdering>();
  for (size_t i = 0; i < bundle.landmarks.size(); ++i) {
    if (!problem.HasParameterBlock(blocks.GetLandmarkBlock(i))) continue;
    solver_options.linear_solver_ordering->AddElementToGroup(blocks.GetLandmarkBlock(i), 0);
  }
  for (size_t i = 0; i < bundle.poses.size(); ++i) {
    if (!problem.HasParameterBlock(blocks.GetPoseBlock(i))) continue;
    solver_options.linear_solver_ordering->AddElementToGroup(blocks.GetPoseBlock(i), 1);
    if (i < bundle.constant_pose_count) problem.SetParameterBlockConstant(blocks.GetPoseBlock(i));
  }
  solver_options.linear_solver_ordering->AddElementToGroup(blocks.GetIntrinsicsBlock(), 1);
  solver_options.linear_solver_type = ceres::DENSE_SCHUR;
  solver_options.max_num_iterations = options.iterations;
  // The initial estimate is near the solution, and damping would suppress the weakly constrained
  // directions that drift.
  solver_options.initial_trust_region_radius = 1e6;
  solver_options.function_tolerance = options.prior ? 1e-4 : 1e-3;
  solver_options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  const CeresWarningGuard warning_guard;
  ceres::Solve(solver_options, &problem, &summary);
  if (!summary.IsSolutionUsable()) return std::numeric_limits<double>::infinity();
  blocks.CopyInto(bundle);
  return summary.final_cost / static_cast<double>(bundle.measurements.size());
}

}  // namespace vinea
