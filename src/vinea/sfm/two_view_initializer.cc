#include "vinea/sfm/two_view_initializer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <opencv2/calib3d.hpp>

#include "vinea/core/median.h"
#include "vinea/sfm/bundle_adjustment.h"
#include "vinea/sfm/inverse_depth.h"

namespace vinea {
namespace {

constexpr size_t kMinMatches = 25;
// The minimum residual parallax of the near points after the best rotation is removed.
constexpr double kMinParallaxRad = 0.01;
// As a fraction of the near points' depth.
constexpr double kMinBaseline = 0.07;
constexpr double kMinInlierFraction = 0.6;
constexpr double kMaxErrorSigmas = 3;

// The near points' angular residual under the best pure rotation (Kabsch 1976, reweighted).
double ComputeRotationResidual(const Camera& camera, const std::vector<PointMatch>& matches) {
  std::vector<std::pair<cv::Vec3d, cv::Vec3d>> rays;
  rays.reserve(matches.size());
  for (const PointMatch& match : matches) {
    rays.emplace_back(cv::normalize(camera.Unproject(match.from)),
                      cv::normalize(camera.Unproject(match.to)));
  }
  std::vector<double> residuals(rays.size());
  for (int iteration = 0; iteration < 3; ++iteration) {
    cv::Matx33d sum;
    for (size_t i = 0; i < rays.size(); ++i) {
      sum += rays[i].second * rays[i].first.t() * (1 / std::max(residuals[i], kMinParallaxRad));
    }
    cv::Matx31d singular_values;
    cv::Matx33d u;
    cv::Matx33d vt;
    cv::SVD::compute(sum, singular_values, u, vt);
    const cv::Matx33d rotation = u * cv::Matx33d::diag({1, 1, cv::determinant(u * vt)}) * vt;
    for (size_t i = 0; i < rays.size(); ++i) {
      residuals[i] = cv::norm(rotation * rays[i].first - rays[i].second);
    }
  }
  return ComputeNearPointQuantile(residuals);
}

// With a wrong focal length a rotation resembles a translation, so a wide range is tested.
bool IsPureRotation(const Camera& camera, const std::vector<PointMatch>& matches) {
  for (int step = -14; step <= 9; ++step) {
    const double factor = std::pow(1.05, step);
    const Camera other{camera.size, camera.focal_px * factor, camera.radial};
    if (ComputeRotationResidual(other, matches) * factor < kMinParallaxRad) return true;
  }
  return false;
}

// The baseline has length 1.
std::optional<Pose> EstimatePoseFromEssentialMatrix(const Camera& camera,
                                                    const std::vector<PointMatch>& matches,
                                                    double noise_px) {
  std::vector<cv::Point2d> from;
  std::vector<cv::Point2d> to;
  for (const PointMatch& match : matches) {
    from.emplace_back(cv::Vec2d(camera.Unproject(match.from).val));
    to.emplace_back(cv::Vec2d(camera.Unproject(match.to).val));
  }
  cv::Mat inlier_mask;
  const cv::Mat essential =
      cv::findEssentialMat(from, to, cv::Matx33d::eye(), cv::RANSAC, 0.999,
                           2 * noise_px / camera.focal_px, /*maxIters=*/100, inlier_mask);
  if (essential.rows != 3) return std::nullopt;
  cv::Matx33d rotation;
  cv::Vec3d translation;
  cv::recoverPose(essential, from, to, cv::Matx33d::eye(), rotation, translation, inlier_mask);
  return Pose{rotation, -(rotation.t() * translation)};
}

// A unit translation opposite to the median flow, with no rotation: the typical motion along a row.
Pose MakeLateralPose(const std::vector<PointMatch>& matches) {
  const cv::Point2d flow = ComputeMedianShift(matches);
  return {.center = -cv::normalize(cv::Vec3d(flow.x, flow.y, 0))};
}

struct PoseHypothesis {
  Pose pose;
  double cost = std::numeric_limits<double>::infinity();
  size_t inlier_count = 0;
  double baseline = 0;
};

PoseHypothesis RefineHypothesis(const Camera& camera, const Pose& pose,
                                const std::vector<PointMatch>& matches, double noise_px) {
  BundleAdjustmentProblem bundle{.camera = camera, .poses = {Pose(), pose}};
  for (const PointMatch& match : matches) {
    bundle.measurements.push_back({0, bundle.landmarks.size(), match.from});
    bundle.measurements.push_back({1, bundle.landmarks.size(), match.to});
    bundle.landmarks.push_back(
        TriangulateLandmark(camera, {}, match.from, BackProjectRay(camera, pose, match.to)));
  }
  const double cost = RunBundleAdjustment(bundle, {.iterations = 20, .noise_px = 2 * noise_px});
  PoseHypothesis hypothesis{bundle.poses[1], cost};
  std::vector<double> inverse_depths(matches.size());
  std::ranges::transform(bundle.landmarks, inverse_depths.begin(), &Landmark::GetInverseDepth);
  const double median = ComputeMedian(inverse_depths);
  if (!(median > 0)) return {};
  const double near_inverse_depth = ComputeNearPointQuantile(inverse_depths);
  hypothesis.baseline = cv::norm(hypothesis.pose.center) * near_inverse_depth;
  for (size_t i = 0; i < matches.size(); ++i) {
    const Landmark& landmark = bundle.landmarks[i];
    if (landmark.GetInverseDepth() < -0.05 * near_inverse_depth) {
      // A point behind the camera has a low reprojection error, but is still an outlier.
      hypothesis.cost += 4 * noise_px * noise_px / static_cast<double>(matches.size());
    } else if (ComputeReprojectionErrorPx(camera, hypothesis.pose, landmark, matches[i].to) <
               kMaxErrorSigmas * noise_px) {
      ++hypothesis.inlier_count;
    }
  }
  hypothesis.pose.center *= median;
  return hypothesis;
}

}  // namespace

std::optional<Pose> InitializeTwoView(const Camera& camera, const std::vector<PointMatch>& matches,
                                      double noise_px) {
  if (matches.size() < kMinMatches || IsPureRotation(camera, matches)) return std::nullopt;
  // A row is nearly planar, and two views of a plane have a second, spurious solution. So the
  // lateral hypothesis is kept unless the essential matrix has a clearly lower cost.
  PoseHypothesis best = RefineHypothesis(camera, MakeLateralPose(matches), matches, noise_px);
  if (const auto pose = EstimatePoseFromEssentialMatrix(camera, matches, noise_px)) {
    const PoseHypothesis other = RefineHypothesis(camera, *pose, matches, noise_px);
    if (other.cost < 0.8 * best.cost) best = other;
  }
  const bool is_valid = static_cast<double>(best.inlier_count) >=
                            kMinInlierFraction * static_cast<double>(matches.size()) &&
                        best.baseline >= kMinBaseline;
  return is_valid ? std::optional(best.pose) : std::nullopt;
}

}  // namespace vinea
