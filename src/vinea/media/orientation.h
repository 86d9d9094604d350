#pragma once

#include <opencv2/core/mat.hpp>

namespace vinea {

// Orientations are EXIF's, for videos too: from 1 (stored upright) to 8.

// Converts a stored size to the upright size, or the reverse.
[[nodiscard]] cv::Size OrientSize(cv::Size size, int orientation);

[[nodiscard]] cv::Mat ApplyOrientation(const cv::Mat& stored, int orientation);

}  // namespace vinea
