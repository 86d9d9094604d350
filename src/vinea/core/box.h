#pragma once

#include <algorithm>
#include <opencv2/core/types.hpp>

namespace vinea {

// In pixels of the upright, full-size frame, from its top-left corner, unless stated otherwise.
using Box = cv::Rect2d;

[[nodiscard]] inline cv::Point2d GetCenter(const Box& box) {
  return {box.x + box.width / 2, box.y + box.height / 2};
}

[[nodiscard]] inline Box MakeCenteredBox(cv::Point2d center, cv::Size2d size) {
  return {center.x - size.width / 2, center.y - size.height / 2, size.width, size.height};
}

[[nodiscard]] inline Box ScaleBox(const Box& box, double scale_x, double scale_y) {
  return {box.x * scale_x, box.y * scale_y, box.width * scale_x, box.height * scale_y};
}

// The part of `box` inside an image; empty if there is none.
[[nodiscard]] inline Box ClipBox(const Box& box, cv::Size size) {
  return box & Box(0, 0, size.width, size.height);
}

[[nodiscard]] inline double ComputeIntersectionArea(const Box& a, const Box& b) {
  const double width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const double height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  return width > 0 && height > 0 ? width * height : 0;
}

[[nodiscard]] inline double ComputeIou(const Box& a, const Box& b) {
  const double intersection_area = ComputeIntersectionArea(a, b);
  return intersection_area > 0 ? intersection_area / (a.area() + b.area() - intersection_area) : 0;
}

}  // namespace vinea
