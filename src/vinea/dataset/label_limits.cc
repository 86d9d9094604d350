#include "vinea/dataset/label_limits.h"

#include "vinea/core/error.h"
#include "vinea/dataset/dataset.h"
#include "vinea/dataset/polygon.h"
#include "vinea/media/pixel_limits.h"

namespace vinea {

static_assert(kMaxFrames == kMaxFrameNumber, "The tracks of any video must be readable.");

void CheckBoxCount(size_t count, const std::filesystem::path& file) {
  if (count <= kMaxBoxesPerImage) return;
  throw InputError(
      "{}: one image is past the limit of {} boxes; keep those with the highest scores, or cut the "
      "image into tiles",
      file.string(), kMaxBoxesPerImage);
}

void FractionalBoxDetector::AddBox(const cv::Rect2d& box) {
  // A normalized box may overhang the image slightly.
  constexpr double kMaxFraction = 1.25;
  if (std::max({box.x, box.y, box.width, box.height}) > kMaxFraction) has_pixel_box_ = true;
  if (box.area() > 0 && box.area() < 1) has_fractional_box_ = true;
}

void FractionalBoxDetector::CheckUnits(const std::filesystem::path& source) const {
  if (!has_fractional_box_ || has_pixel_box_) return;
  throw InputError(
      "{}: every box is under one pixel, so the coordinates look like fractions of the image; "
      "multiply x and width by the image's width in pixels, and y and height by its height",
      source.string());
}

const char* GetMaskSizeError(cv::Size size) {
  if (size.empty()) return "a mask needs its image's width and height";
  return int64_t{size.width} * size.height > kMaxImagePixels
             ? "the mask's image is past the limit of 250 megapixels; scale it down"
             : nullptr;
}

const char* GetPolygonError(std::span<const cv::Point2d> polygon) {
  if (const char* error_message = GetBoxError(ComputePolygonBounds(polygon))) return error_message;
  double length_px = 0;
  for (size_t i = 1; i < polygon.size(); ++i) {
    const cv::Point2d side = polygon[i] - polygon[i - 1];
    length_px += std::max(std::abs(side.x), std::abs(side.y));
  }
  return length_px > kMaxOutlinePx ? "the polygon's outline is past the limit of 10,000,000 px"
                                   : nullptr;
}

}  // namespace vinea
