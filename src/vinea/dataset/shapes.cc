#include "vinea/dataset/shapes.h"

#include <cmath>
#include <numbers>

#include "vinea/dataset/label_limits.h"

namespace vinea {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

// Rounded, so that right angles give exact coordinates.
cv::Point2d ComputeDirection(double angle_deg) {
  constexpr double kPrecision = 1e12;
  return {std::round(std::cos(angle_deg * kRadiansPerDegree) * kPrecision) / kPrecision,
          std::round(std::sin(angle_deg * kRadiansPerDegree) * kPrecision) / kPrecision};
}

}  // namespace

Box ComputeRotatedBounds(const Box& box, double angle_deg) {
  if (angle_deg == 0) return box;
  const cv::Point2d axis = ComputeDirection(angle_deg);
  return MakeCenteredBox(GetCenter(box),
                         {std::abs(axis.x) * box.width + std::abs(axis.y) * box.height,
                          std::abs(axis.y) * box.width + std::abs(axis.x) * box.height});
}

Polygon ApproximateEllipse(cv::Point2d center, cv::Size2d radii, double angle_deg) {
  constexpr int kStepDeg = 3;
  const cv::Point2d x_axis = ComputeDirection(angle_deg);
  const cv::Point2d y_axis(-x_axis.y, x_axis.x);
  Polygon polygon;
  for (int phase_deg = 0; phase_deg < 360; phase_deg += kStepDeg) {
    const cv::Point2d unit = ComputeDirection(phase_deg);
    polygon.push_back(center + x_axis * (unit.x * radii.width) + y_axis * (unit.y * radii.height));
  }
  return polygon;
}

void ShapeGrouper::AddShape(Annotation shape, std::optional<int64_t> group_id) {
  std::vector<Annotation>& annotations = image_->annotations;
  const size_t index =
      group_id ? instance_indices_.emplace(std::pair(*group_id, shape.category), annotations.size())
                     .first->second
               : annotations.size();
  if (index == annotations.size()) {
    annotations.push_back(std::move(shape));
    CheckBoxCount(annotations.size(), file_);
    return;
  }
  Annotation& instance = annotations[index];
  instance.box |= shape.box;
  if (shape.mask)
    instance.mask = instance.mask ? ComputeMaskUnion(*instance.mask, *shape.mask) : *shape.mask;
}

}  // namespace vinea
