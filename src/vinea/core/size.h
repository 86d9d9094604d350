#pragma once

#include <algorithm>
#include <opencv2/core/types.hpp>

namespace vinea {

// Scales `size` down, preserving the aspect ratio, if a side exceeds `side_px`.
[[nodiscard]] inline cv::Size LimitLongerSide(cv::Size size, double side_px) {
  const double scale = std::min(1.0, side_px / std::max(size.width, size.height));
  return {std::max(cvRound(size.width * scale), 1), std::max(cvRound(size.height * scale), 1)};
}

}  // namespace vinea
