#include "vinea/infer/input_size.h"

#include <algorithm>
#include <cmath>

namespace vinea {
namespace {

constexpr double kMinInputScale = 0.3;
constexpr double kMaxInputScale = 2.5;
// The weight of one box of a typical size with a score of 0.2.
constexpr double kPriorWeight = 2e-6;

}  // namespace

double ComputeSidePx(cv::Size2d size) { return std::sqrt(size.area()); }

cv::Size RoundToStride(cv::Size2d size, int stride_px) {
  const auto round_side = [&](double side) {
    return 2 * stride_px * std::max(1, cvRound(side / (2 * stride_px)));
  };
  return {round_side(size.width), round_side(size.height)};
}

float EstimateInputPx(std::span<const Detection> detections, cv::Size image_size, float object_px,
                      float initial_px) {
  double log_scale_sum = 0;
  double weight_sum = kPriorWeight;
  for (const Detection& detection : detections) {
    // At too large a scale, a bunch yields many fragments with fairly high scores. So the highest
    // scores dominate the weights, and a large box outweighs all of its fragments.
    const double fraction = ComputeSidePx(detection.box.size()) / ComputeSidePx(image_size);
    const double weight = std::pow(detection.score, 6) * std::pow(fraction, 1.5);
    log_scale_sum += weight * std::log(object_px / fraction / initial_px);
    weight_sum += weight;
  }
  return initial_px * static_cast<float>(std::clamp(std::exp(log_scale_sum / weight_sum),
                                                    kMinInputScale, kMaxInputScale));
}

}  // namespace vinea
