#pragma once

#include <array>
#include <opencv2/core/mat.hpp>
#include <optional>

namespace vinea {

// A point's appearance at its first observation. Aligning this one template to every later frame,
// under an affine warp, avoids the drift that frame-to-frame flow accumulates (Shi and Tomasi
// 1994).
//
// Positions are OpenCV's, with the origin at the center of the first pixel. Images are 8-bit gray.
class PatchTemplate {
 public:
  static constexpr int kRadius = 5;

  // Returns nullopt if the patch is textureless or crosses the image border.
  [[nodiscard]] static std::optional<PatchTemplate> Extract(const cv::Mat& gray, cv::Point center);

  // Returns the patch's position in `gray`, given `initial_guess` within about two pixels, or
  // nullopt if the alignment fails.
  [[nodiscard]] std::optional<cv::Point2f> Align(const cv::Mat& gray, cv::Point2f initial_guess);

 private:
  static constexpr int kSide = 2 * kRadius + 1;
  using Pixels = std::array<float, size_t{kSide} * kSide>;

  // Normalizes `pixels` to zero mean and unit norm, and returns the norm before scaling.
  static float NormalizePixels(Pixels& pixels);
  [[nodiscard]] bool SamplePixels(const cv::Mat& gray, cv::Point2f center, Pixels& pixels) const;
  // Of normalized pixels: the normalized cross-correlation with the template, and the cost gradient
  // with respect to the warp.
  [[nodiscard]] float ComputeNcc(const Pixels& warped) const;
  [[nodiscard]] cv::Matx61f ComputeCostGradient(const Pixels& warped, float ncc) const;

  Pixels template_{};
  Pixels gradient_x_{};
  Pixels gradient_y_{};
  cv::Matx66f inverse_hessian_;
  cv::Matx22f affine_ = cv::Matx22f::eye();
};

}  // namespace vinea
