#pragma once

#include <opencv2/core/mat.hpp>

#include "vinea/core/rng.h"

namespace vinea {

// Augments an 8-bit BGR image in place with color casts, shadows, haze, underexposure,
// overexposure, blur, noise and JPEG artifacts. `strength` is from 0 (identity) to 1.
void ApplyPhotometricJitter(cv::Mat& bgr, double strength, Rng& rng);

// The color of another variety, from pale yellow through green and red to black.
struct VarietyColor {
  // Blue, green and red for each unit of luma.
  cv::Vec3d tint;
  // The blend weight of `tint` against the original color; 0 is the identity.
  double strength = 0;

  // A matrix for cv::transform that keeps the shading of fruit whose mean luma is `object_luma`.
  [[nodiscard]] cv::Matx33d GetColorTransform(double object_luma) const;
};

[[nodiscard]] VarietyColor SampleVarietyColor(Rng& rng);

}  // namespace vinea
