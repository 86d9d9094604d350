#include "vinea/sfm/camera.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

double ComputeAngle(const cv::Vec3d& a, const cv::Vec3d& b) {
  return std::atan2(cv::norm(a.cross(b)), a.dot(b));
}

const Ray& FindMostDivergentRay(const Ray& ray, std::span<const Ray> rays) {
  return *std::ranges::min_element(
      rays, {}, [&](const Ray& other) { return other.direction.dot(ray.direction); });
}

// Far outside the image the polynomial is not monotonic, and could map a point into the image.
double ComputeMaxRadiusSquared(const Camera& camera) {
  const cv::Point2d corner = cv::Point2d(camera.size) / (2 * camera.focal_px);
  return 1.7 * corner.dot(corner);
}

}  // namespace

double Camera::ComputeDistortionFactor(double radius_squared) const {
  radius_squared = std::min(radius_squared, ComputeMaxRadiusSquared(*this));
  return 1 + (radial[0] + radial[1] * radius_squared) * radius_squared;
}

cv::Point2d Camera::Project(const cv::Vec3d& point) const {
  const cv::Point2d normalized_point(point[0] / point[2], point[1] / point[2]);
  return normalized_point *
             (focal_px * ComputeDistortionFactor(normalized_point.dot(normalized_point))) +
         cv::Point2d(size) / 2;
}

cv::Vec3d Camera::Unproject(cv::Point2d pixel) const {
  const cv::Point2d distorted = (pixel - cv::Point2d(size) / 2) / focal_px;
  // Newton's method for the factor s in s * ComputeDistortionFactor(|s * distorted|^2) = 1.
  double s = 1;
  for (int step = 0; step < 5; ++step) {
    const double radius_squared = distorted.dot(distorted) * s * s;
    const double derivative =
        radius_squared < ComputeMaxRadiusSquared(*this)
            ? 1 + (3 * radial[0] + 5 * radial[1] * radius_squared) * radius_squared
            : ComputeDistortionFactor(radius_squared);
    s = std::clamp(
        s - (s * ComputeDistortionFactor(radius_squared) - 1) / std::max(derivative, 0.1), 0.5,
        2.0);
  }
  return {distorted.x * s, distorted.y * s, 1};
}

Ray BackProjectRay(const Camera& camera, const Pose& pose, cv::Point2d pixel) {
  return {pose.center, cv::normalize(pose.rotation.t() * camera.Unproject(pixel))};
}

std::optional<Triangulation> TriangulatePoint(std::span<const Ray> rays) {
  constexpr double kParallelRad = 1e-5;
  if (rays.size() < 2) return std::nullopt;
  const Ray& outermost = FindMostDivergentRay(rays.front(), rays);
  Triangulation result{.parallax_rad = ComputeAngle(
                           outermost.direction, FindMostDivergentRay(outermost, rays).direction)};
  if (!(result.parallax_rad > kParallelRad)) return std::nullopt;

  // The least-squares point, and then a second pass that reweights distances into angles.
  for (const bool use_angular_weights : {false, true}) {
    cv::Matx33d normal;
    cv::Vec3d sum;
    for (const Ray& ray : rays) {
      const cv::Vec3d offset = result.point - ray.origin;
      const cv::Matx33d orthogonal_projector =
          (cv::Matx33d::eye() - ray.direction * ray.direction.t()) *
          (use_angular_weights ? 1 / offset.dot(offset) : 1);
      normal += orthogonal_projector;
      sum += orthogonal_projector * (ray.origin - outermost.origin);
    }
    result.point = outermost.origin + normal.solve(sum, cv::DECOMP_LU);
    const auto is_in_front = [&](const Ray& ray) {
      return (result.point - ray.origin).dot(ray.direction) > 0;
    };
    if (!std::ranges::all_of(rays, is_in_front)) return std::nullopt;
  }
  for (const Ray& ray : rays) {
    result.error_rad += std::pow(ComputeAngle(result.point - ray.origin, ray.direction), 2);
  }
  result.error_rad = std::sqrt(result.error_rad / static_cast<double>(rays.size()));
  return result;
}

}  // namespace vinea
