#include "vinea/media/orientation.h"

#include <opencv2/core.hpp>

namespace vinea {

cv::Size OrientSize(cv::Size size, int orientation) {
  return orientation > 4 ? cv::Size(size.height, size.width) : size;
}

cv::Mat ApplyOrientation(const cv::Mat& stored, int orientation) {
  cv::Mat transposed = orientation > 4 ? cv::Mat(stored.t()) : stored;
  // Orientations 1 to 4, like 5 to 8, flip nothing, left and right, both ways, and up and down.
  const int flip = (orientation - 1) % 4;
  if (flip == 0) return transposed;
  cv::Mat upright;
  cv::flip(transposed, upright, flip == 3 ? 0 : flip == 2 ? -1 : 1);
  return upright;
}

}  // namespace vinea
