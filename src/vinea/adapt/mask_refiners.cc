#include "vinea/adapt/mask_refiners.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <optional>

#include "vinea/adapt/superpixels.h"
#include "vinea/core/option_check.h"

namespace vinea {
namespace {

// GrabCut fits five Gaussians to each of the foreground and the background.
constexpr int kMinSampleCount = 16;
// The margin around the dilated mask, which supplies the background color samples.
constexpr int kBackgroundMarginPx = 4;

cv::Mat MakeStructuringElement(const RefineOptions& options) {
  return cv::getStructuringElement(cv::MORPH_ELLIPSE, {options.kernel_px, options.kernel_px});
}

// Each refiner returns the new mask's pixels inside `box`.

cv::Mat RefineByDilation(const Mask& mask, cv::Rect box, const RefineOptions& options) {
  cv::Mat pixels = DecodeMask(mask, box);
  const cv::Rect bounds = cv::boundingRect(pixels);
  const int gap_px =
      std::min({bounds.x, bounds.y, box.width - bounds.br().x, box.height - bounds.br().y});
  const int kernel_radius_px = std::max(1, options.kernel_px / 2);
  cv::dilate(pixels, pixels, MakeStructuringElement(options), {-1, -1},
             (gap_px + kernel_radius_px - 1) / kernel_radius_px);
  return pixels;
}

cv::Mat RefineBySuperpixels(const Mask& mask, cv::Rect box, const Superpixels& superpixels,
                            const RefineOptions& options) {
  const cv::Rect bounds = ComputeMaskBounds(mask);
  const std::vector<double> fractions =
      superpixels.ComputeCoveredFractions(DecodeMask(mask, bounds), bounds);
  cv::Mat1b pixels = DecodeMask(mask, box);
  for (int y = 0; y < box.height; ++y) {
    for (int x = 0; x < box.width; ++x) {
      const double fraction = fractions[superpixels.GetLabel(box.tl() + cv::Point(x, y))];
      if (fraction > options.add_fraction) pixels(y, x) = 255;
      if (fraction < options.remove_fraction) pixels(y, x) = 0;
    }
  }
  return pixels;
}

// Pixels outside the dilated mask are definite background, so GrabCut needs only a crop around it.
cv::Mat RefineByGrabCut(const cv::Mat& bgr, const Mask& mask, cv::Rect box,
                        const RefineOptions& options) {
  const int pass_count = std::min(box.width, box.height) / options.box_px_per_pass;
  if (pass_count == 0) return DecodeMask(mask, box);
  const int margin_px = pass_count * (options.kernel_px / 2) + kBackgroundMarginPx;
  const cv::Rect crop = ((box | ComputeMaskBounds(mask)) - cv::Point(margin_px, margin_px) +
                         cv::Size(2 * margin_px, 2 * margin_px)) &
                        cv::Rect({}, bgr.size());
  const cv::Mat pixels = DecodeMask(mask, crop);
  const int area = cv::countNonZero(pixels);
  if (std::min(area, crop.area() - area) < kMinSampleCount) return pixels(box - crop.tl());

  cv::Mat morphed;
  cv::Mat trimap(crop.size(), CV_8U, cv::Scalar(cv::GC_BGD));
  cv::dilate(pixels, morphed, MakeStructuringElement(options), {-1, -1}, pass_count);
  trimap.setTo(cv::GC_PR_BGD, morphed).setTo(cv::GC_PR_FGD, pixels);
  cv::erode(pixels, morphed, MakeStructuringElement(options), {-1, -1}, pass_count);
  trimap.setTo(cv::GC_FGD, morphed);
  // GrabCut's k-means uses the thread-local generator.
  cv::setRNGSeed(1);
  cv::Mat background;
  cv::Mat foreground;
  cv::grabCut(bgr(crop), trimap, {}, background, foreground, options.grabcut_iterations,
              cv::GC_INIT_WITH_MASK);
  const cv::Mat inside = trimap(box - crop.tl());
  return (inside == cv::GC_FGD) | (inside == cv::GC_PR_FGD);
}

}  // namespace

void RefineOptions::Check() const {
  CheckRange("kernel_px", kernel_px, 3, 99);
  CheckRange("superpixels", superpixels, 1, 1e6);
  CheckRange("compactness", compactness, 1e-3, 1e4);
}

MaskRefiner MakeMaskRefiner(const RefineOptions& options) {
  if (options.refiner == Refiner::kEdges) return RefineMasksByGuidedFilter;
  return [options](const cv::Mat& bgr, std::span<Annotation> objects) {
    if (options.refiner == Refiner::kNone) return;
    std::optional<Superpixels> superpixels;
    ReplaceMaskPixels(bgr.size(), objects, [&](const Mask& mask, cv::Rect box) {
      if (options.refiner == Refiner::kDilation) return RefineByDilation(mask, box, options);
      if (options.refiner == Refiner::kGrabCut) return RefineByGrabCut(bgr, mask, box, options);
      if (!superpixels) superpixels.emplace(bgr, options.superpixels, options.compactness);
      return RefineBySuperpixels(mask, box, *superpixels, options);
    });
  };
}

}  // namespace vinea
