#pragma once

#include <memory>
#include <opencv2/core/mat.hpp>

namespace vinea {

// A decoded image that is converted on demand, at the requested size and in the requested format.
class ImageSource {
 public:
  virtual ~ImageSource() = default;
  // Upright, with square pixels.
  [[nodiscard]] virtual cv::Size GetSize() const = 0;
  // Upright 8-bit sRGB at any size, without aliasing. Thread-safe. The result is continuous, and
  // the caller may modify it.
  [[nodiscard]] virtual cv::Mat GetBgr(cv::Size size) const = 0;
  [[nodiscard]] virtual cv::Mat GetGray(cv::Size size) const = 0;
};

// Wraps an 8-bit BGR image that is already in memory.
[[nodiscard]] std::shared_ptr<const ImageSource> MakeImageSource(cv::Mat bgr);

// Returns a new image of `size`. Every source pixel contributes, as with cv::INTER_AREA, at a
// fraction of its cost.
[[nodiscard]] cv::Mat ResizeImage(const cv::Mat& pixels, cv::Size size);

}  // namespace vinea
