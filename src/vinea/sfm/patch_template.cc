#include "vinea/sfm/patch_template.h"

#include <cmath>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

constexpr int kMaxIterations = 8;
constexpr float kConvergencePx = 0.03F;
constexpr float kMaxDisplacementPx = 3;
// A lower normalized cross-correlation indicates an occlusion.
constexpr float kMinNcc = 0.8F;
// The affine warp changes little between frames, and so small a patch cannot fully constrain it.
constexpr float kAffineRegularization = 1;
// In gray levels, as a standard deviation.
constexpr float kMinContrast = 2;

}  // namespace

float PatchTemplate::NormalizePixels(Pixels& pixels) {
  float sum = 0;
  float squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (const float pixel : pixels) {
    sum += pixel;
    squares += pixel * pixel;
  }
  const float mean = sum / static_cast<float>(pixels.size());
  const float norm = std::sqrt(std::max(squares - sum * mean, 1e-3F));
#pragma omp simd
  for (float& pixel : pixels) pixel = (pixel - mean) * (1 / norm);
  return norm;
}

std::optional<PatchTemplate> PatchTemplate::Extract(const cv::Mat& gray, cv::Point center) {
  constexpr int kMargin = kRadius + 1;
  if (center.x < kMargin || center.y < kMargin || center.x + kMargin >= gray.cols ||
      center.y + kMargin >= gray.rows) {
    return std::nullopt;
  }
  PatchTemplate patch;
  if (!patch.SamplePixels(gray, center, patch.template_)) return std::nullopt;
  const float norm = NormalizePixels(patch.template_);
  if (norm < kMinContrast * kSide) return std::nullopt;

  cv::Matx66f hessian = cv::Matx66f::diag({0, 0, 1, 1, 1, 1}) * kAffineRegularization;
  cv::Matx61f sum;
  cv::Matx61f template_projection;
  size_t i = 0;
  for (int y = -kRadius; y <= kRadius; ++y) {
    for (int x = -kRadius; x <= kRadius; ++x, ++i) {
      const auto at = [&](int right, int down) {
        return static_cast<float>(gray.at<uchar>(center.y + y + down, center.x + x + right));
      };
      const float dx = patch.gradient_x_[i] = (at(1, 0) - at(-1, 0)) / (2 * norm);
      const float dy = patch.gradient_y_[i] = (at(0, 1) - at(0, -1)) / (2 * norm);
      const cv::Point2f p = cv::Point(x, y);
      const cv::Matx61f row(dx, dy, dx * p.x, dx * p.y, dy * p.x, dy * p.y);
      hessian += row * row.t();
      sum += row;
      template_projection += row * patch.template_[i];
    }
  }
  // Projects out brightness and contrast changes, which carry no information about the warp.
  hessian -=
      sum * sum.t() * (1.0F / (kSide * kSide)) + template_projection * template_projection.t();
  bool invertible = false;
  patch.inverse_hessian_ = hessian.inv(cv::DECOMP_CHOLESKY, &invertible);
  return invertible ? std::optional(patch) : std::nullopt;
}

bool PatchTemplate::SamplePixels(const cv::Mat& gray, cv::Point2f center, Pixels& pixels) const {
  const cv::Point2f half_extent(
      kRadius * (std::abs(affine_(0, 0)) + std::abs(affine_(0, 1))) + 0.01F,
      kRadius * (std::abs(affine_(1, 0)) + std::abs(affine_(1, 1))) + 0.01F);
  const cv::Rect2f image_bounds({}, cv::Size2f(gray.size() - cv::Size(1, 1)));
  if (!image_bounds.contains(center - half_extent) || !image_bounds.contains(center + half_extent))
    return false;

  const cv::Point2f right(affine_(0, 0), affine_(1, 0));
  const cv::Point2f down(affine_(0, 1), affine_(1, 1));
  const size_t stride = gray.step[0];
  size_t i = 0;
  for (int y = -kRadius; y <= kRadius; ++y) {
    cv::Point2f at = center + down * y - right * kRadius;
    for (int x = 0; x < kSide; ++x, ++i, at += right) {
      const int column = static_cast<int>(at.x);
      const int row = static_cast<int>(at.y);
      const float x_fraction = at.x - static_cast<float>(column);
      const uchar* top = gray.data + row * stride + column;
      const auto interpolate = [x_fraction](const uchar* pair) {
        return static_cast<float>(pair[0]) + x_fraction * static_cast<float>(pair[1] - pair[0]);
      };
      const float upper = interpolate(top);
      pixels[i] = upper + (at.y - static_cast<float>(row)) * (interpolate(top + stride) - upper);
    }
  }
  return true;
}

float PatchTemplate::ComputeNcc(const Pixels& warped) const {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < warped.size(); ++i) sum += warped[i] * template_[i];
  return sum;
}

cv::Matx61f PatchTemplate::ComputeCostGradient(const Pixels& warped, float ncc) const {
  static constexpr std::array<Pixels, 2> kOffsets = [] {
    std::array<Pixels, 2> offsets{};
    for (int i = 0; i < kSide * kSide; ++i) {
      const std::array offset = {i % kSide - kRadius, i / kSide - kRadius};
      offsets[0][i] = static_cast<float>(offset[0]);
      offsets[1][i] = static_cast<float>(offset[1]);
    }
    return offsets;
  }();
  float x = 0;
  float y = 0;
  float xx = 0;
  float xy = 0;
  float yx = 0;
  float yy = 0;
#pragma omp simd reduction(+ : x, y, xx, xy, yx, yy)
  for (size_t i = 0; i < warped.size(); ++i) {
    const float error = warped[i] - ncc * template_[i];
    const float dx = gradient_x_[i] * error;
    const float dy = gradient_y_[i] * error;
    x += dx;
    y += dy;
    xx += dx * kOffsets[0][i];
    xy += dx * kOffsets[1][i];
    yx += dy * kOffsets[0][i];
    yy += dy * kOffsets[1][i];
  }
  return {x, y, xx, xy, yx, yy};
}

// The inverse compositional algorithm of Baker and Matthews 2004.
std::optional<cv::Point2f> PatchTemplate::Align(const cv::Mat& gray, cv::Point2f initial_guess) {
  cv::Point2f center = initial_guess;
  cv::Matx61f total_update;
  float ncc = 0;
  for (int step = 0; step < kMaxIterations; ++step) {
    Pixels warped;
    if (!SamplePixels(gray, center, warped)) return std::nullopt;
    NormalizePixels(warped);
    ncc = ComputeNcc(warped);
    const cv::Matx61f gradient =
        ComputeCostGradient(warped, ncc) -
        cv::Matx61f(0, 0, total_update(2), total_update(3), total_update(4), total_update(5)) *
            kAffineRegularization;
    const cv::Matx61f update = inverse_hessian_ * gradient;
    total_update += update;
    affine_ = affine_ * cv::Matx22f(1 + update(2), update(3), update(4), 1 + update(5)).inv();
    const cv::Point2f shift = affine_ * cv::Point2f(update(0), update(1));
    center -= shift;
    if (shift.dot(shift) < kConvergencePx * kConvergencePx) break;
  }
  const double area = cv::determinant(affine_);
  const bool is_valid = ncc >= kMinNcc && cv::norm(center - initial_guess) < kMaxDisplacementPx &&
                        area > 0.4 && area < 2.5;
  return is_valid ? std::optional(center) : std::nullopt;
}

}  // namespace vinea
