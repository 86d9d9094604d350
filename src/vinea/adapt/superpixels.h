#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace vinea {

// An image split by SLIC (Achanta et al. 2012).
class Superpixels {
 public:
  // `count` and `compactness` mean what scikit-image's `n_segments` and `compactness` do.
  Superpixels(const cv::Mat& bgr, int count, float compactness);

  // The zero-based label of the superpixel that contains `pixel`.
  [[nodiscard]] int GetLabel(cv::Point pixel) const { return labels_(pixel); }

  // For each superpixel, the fraction of it that is non-zero in `pixels`, which lie over `region`.
  [[nodiscard]] std::vector<double> ComputeCoveredFractions(const cv::Mat& pixels,
                                                            cv::Rect region) const;

 private:
  cv::Mat1i labels_;
  std::vector<int> areas_;
};

}  // namespace vinea
