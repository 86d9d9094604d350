#pragma once

#include <span>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/core/mask.h"

namespace vinea {

using Polygon = std::vector<cv::Point2d>;

// Rasterizes as pycocotools does, by the even-odd rule.
[[nodiscard]] Mask FillPolygon(std::span<const cv::Point2d> polygon, cv::Size size);

[[nodiscard]] Mask FillBox(const Box& box, cv::Size size);

[[nodiscard]] Box ComputePolygonBounds(std::span<const cv::Point2d> polygon);

// One polygon that FillPolygon converts back to exactly this mask: components and holes are joined
// by zero-width bridges. Empty for an empty mask.
[[nodiscard]] Polygon TraceMask(const Mask& mask);

}  // namespace vinea
