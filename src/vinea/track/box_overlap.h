#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "vinea/core/box.h"

namespace vinea {

// Left, top, right and bottom. The frame's border truncates each edge independently.
using BoxEdges = std::array<double, 4>;

[[nodiscard]] inline BoxEdges GetEdges(const Box& box) {
  return {box.x, box.y, box.x + box.width, box.y + box.height};
}

[[nodiscard]] inline Box MakeBox(const BoxEdges& edges) {
  return {cv::Point2d(edges[0], edges[1]), cv::Point2d(edges[2], edges[3])};
}

// The signed distance by which `edge` lies outside `reference`. Both are edges at index `side`.
[[nodiscard]] inline double GetOutwardOffset(double edge, double reference, size_t side) {
  return side < 2 ? reference - edge : edge - reference;
}

// Whether that edge is at the frame's border, to within a few pixels, and so is only a bound.
[[nodiscard]] inline bool IsTruncated(const Box& box, size_t side, cv::Size frame_size) {
  const BoxEdges border = GetEdges({{}, cv::Size2d(frame_size)});
  return GetOutwardOffset(GetEdges(box)[side], border[side], side) >
         -0.003 * (frame_size.width + frame_size.height);
}

[[nodiscard]] inline int CountTruncatedEdges(const Box& box, cv::Size frame_size) {
  int count = 0;
  for (size_t side = 0; side < 4; ++side) count += IsTruncated(box, side, frame_size) ? 1 : 0;
  return count;
}

[[nodiscard]] inline double ComputeIntersectionOverMin(const Box& a, const Box& b) {
  const double intersection = ComputeIntersectionArea(a, b);
  return intersection > 0 ? intersection / std::min(a.area(), b.area()) : 0;
}

// The intersection over the geometric mean of the areas. A fragment scores higher with its bunch
// than by IoU, and a near bunch still scores low with a far one behind it.
[[nodiscard]] inline double ComputeOchiaiCoefficient(const Box& a, const Box& b) {
  const double intersection = ComputeIntersectionArea(a, b);
  return intersection > 0 ? intersection / std::sqrt(a.area() * b.area()) : 0;
}

[[nodiscard]] inline double ComputeFractionInFrame(const Box& box, cv::Size frame_size) {
  return box.empty() ? 0 : ClipBox(box, frame_size).area() / box.area();
}

}  // namespace vinea
