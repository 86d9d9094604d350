#include "vinea/adapt/superpixels.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <opencv2/ximgproc/slic.hpp>
#include <span>

#include "vinea/media/image_source.h"

namespace vinea {
namespace {

// A large image is downsampled until a superpixel is this wide. A higher resolution is slower, and
// at a low compactness its noise fragments the superpixels.
constexpr double kMaxWidthPx = 18;
constexpr int kMinWidthPx = 2;
// Both as in scikit-image.
constexpr int kIterations = 10;
constexpr int kMinAreaPercent = 50;

}  // namespace

Superpixels::Superpixels(const cv::Mat& bgr, int count, float compactness) {
  const double width_px = std::sqrt(static_cast<double>(bgr.total()) / count);
  const double scale = std::min(1.0, kMaxWidthPx / width_px);
  const cv::Size size(cvCeil(bgr.cols * scale), cvCeil(bgr.rows * scale));
  const int region_px = std::max(cvRound(width_px * scale), kMinWidthPx);
  if (std::min(size.width, size.height) < 2 * region_px) {
    labels_ = cv::Mat1i::zeros(bgr.size());
  } else {
    // scikit-image divides the colors by its compactness, and OpenCV multiplies the distance by
    // its ruler. They are the same on CIELAB in floats, where lightness runs to 100 and not to 255.
    cv::Mat lab;
    ResizeImage(bgr, size).convertTo(lab, CV_32F, 1 / 255.0);
    cv::cvtColor(lab, lab, cv::COLOR_BGR2Lab);
    const auto slic =
        cv::ximgproc::createSuperpixelSLIC(lab, cv::ximgproc::SLIC, region_px, compactness);
    slic->iterate(kIterations);
    slic->enforceLabelConnectivity(kMinAreaPercent);
    cv::Mat labels;
    slic->getLabels(labels);
    cv::resize(labels, labels_, bgr.size(), 0, 0, cv::INTER_NEAREST_EXACT);
  }
  double max_label = 0;
  cv::minMaxLoc(labels_, nullptr, &max_label);
  areas_.resize(static_cast<size_t>(max_label) + 1);
  for (const int label : std::span(labels_[0], labels_.total())) ++areas_[label];
}

std::vector<double> Superpixels::ComputeCoveredFractions(const cv::Mat& pixels,
                                                         cv::Rect region) const {
  std::vector<double> fractions(areas_.size());
  for (int y = 0; y < region.height; ++y) {
    for (int x = 0; x < region.width; ++x) {
      if (pixels.at<uint8_t>(y, x) != 0) ++fractions[GetLabel(region.tl() + cv::Point(x, y))];
    }
  }
  for (size_t label = 0; label < fractions.size(); ++label)
    fractions[label] /= std::max(areas_[label], 1);
  return fractions;
}

}  // namespace vinea
