#pragma once

// Limits that bound the memory and time that a small label file can consume.

#include <cstddef>
#include <filesystem>
#include <opencv2/core/types.hpp>
#include <span>

namespace vinea {

inline constexpr size_t kMaxBoxesPerImage = 10'000;
inline constexpr size_t kMaxOutlinePx = 10'000'000;

// Throws InputError if `file` gives one image more boxes than the limit.
void CheckBoxCount(size_t count, const std::filesystem::path& file);

// Detects normalized coordinates in a format whose unit is the pixel.
class FractionalBoxDetector {
 public:
  void AddBox(const cv::Rect2d& box);
  // Throws InputError, naming `source`, if every box is under one pixel.
  void CheckUnits(const std::filesystem::path& source) const;

 private:
  bool has_fractional_box_ = false;
  bool has_pixel_box_ = false;
};

// Returns the reason why a mask cannot have this size, or null if it can.
[[nodiscard]] const char* GetMaskSizeError(cv::Size size);

// Returns the reason why `polygon` cannot be rasterized, or null if it can.
[[nodiscard]] const char* GetPolygonError(std::span<const cv::Point2d> polygon);

}  // namespace vinea
