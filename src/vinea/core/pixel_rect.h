#pragma once

#include <algorithm>
#include <opencv2/core/types.hpp>

#include "vinea/core/box.h"

namespace vinea {

// The pixels of an image whose centers lie in `box`. A box thinner than a pixel gives the pixel at
// its center, and a box outside the image gives an empty rectangle.
[[nodiscard]] inline cv::Rect ComputePixelRect(const Box& box, cv::Size size) {
  const Box clipped = ClipBox(box, size);
  if (clipped.empty()) return {};
  const cv::Point center_pixel(cvFloor(GetCenter(clipped).x), cvFloor(GetCenter(clipped).y));
  const cv::Point first(cvCeil(clipped.x - 0.5), cvCeil(clipped.y - 0.5));
  const cv::Point end(cvCeil(clipped.br().x - 0.5), cvCeil(clipped.br().y - 0.5));
  return cv::Rect(
             cv::Point(std::min(first.x, center_pixel.x), std::min(first.y, center_pixel.y)),
             cv::Point(std::max(end.x, center_pixel.x + 1), std::max(end.y, center_pixel.y + 1))) &
         cv::Rect({}, size);
}

}  // namespace vinea
