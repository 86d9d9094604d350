#include "vinea/train/photometric_jitter.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace vinea {
namespace {

const cv::Vec3d kLuma(0.114, 0.587, 0.299);

// Rotates colors about the gray axis (Rodrigues' formula).
cv::Matx33d MakeHueRotation(double degrees) {
  const double angle = degrees * std::numbers::pi / 180;
  const cv::Matx33d cross(0, -1, 1, 1, 0, -1, -1, 1, 0);
  return std::cos(angle) * cv::Matx33d::eye() + std::sin(angle) * std::numbers::inv_sqrt3 * cross +
         (1 - std::cos(angle)) / 3 * cv::Matx33d::ones();
}

cv::Matx33d MakeSaturationMatrix(double factor) {
  return factor * cv::Matx33d::eye() + (1 - factor) * (cv::Vec3d::all(1) * kLuma.t());
}

void JitterColors(cv::Mat& bgr, double strength, Rng& rng) {
  cv::Vec3d white_balance;
  for (double& gain : white_balance.val) gain = std::exp(rng.SampleNormal(0.09 * strength));
  const cv::Matx33d hue = MakeHueRotation(rng.SampleNormal(25 * strength));
  const cv::Matx33d saturation =
      MakeSaturationMatrix(std::exp(strength * rng.SampleUniform(-1.2, 0.35)));
  cv::transform(bgr, bgr, cv::Matx33d::diag(white_balance) * saturation * hue);
}

void AddShadows(cv::Mat& bgr, double strength, Rng& rng) {
  const int grid_size = 3 + rng.SampleIndex(8);
  cv::Mat field(grid_size, grid_size, CV_32F);
  rng.FillNormal(field, 1);
  cv::resize(field, field, bgr.size() / 4 + cv::Size(1, 1), 0, 0, cv::INTER_CUBIC);
  // A high gain gives sharp-edged sun patches, and a low gain the canopy's soft shadows.
  field *= std::exp(rng.SampleUniform(-0.7, 2));
  const double amplitude = strength * rng.SampleUniform(0.1, 0.65);
  constexpr double kUnitGain = 128;
  cv::Mat gain;
  cv::Mat(cv::min(cv::max(field, -1), 1)).convertTo(gain, CV_8U, kUnitGain * amplitude, kUnitGain);
  cv::resize(gain, gain, bgr.size());
  cv::cvtColor(gain, gain, cv::COLOR_GRAY2BGR);
  cv::multiply(bgr, gain, bgr, 1 / kUnitGain);
}

void JitterToneCurve(cv::Mat& bgr, double strength, Rng& rng) {
  const double gamma = std::pow(rng.SampleScaleFactor(1.6), strength);
  double exposure = std::pow(rng.SampleScaleFactor(1.6), strength);
  // Resamples the mean brightness, so that it is uncorrelated with the labels.
  if (rng.SampleBernoulli(0.2)) {
    const double mean_level = std::max(cv::mean(bgr)[1], 10.0);
    exposure = std::pow(rng.SampleUniform(25, 120) / mean_level, strength);
  }
  const double haze = rng.SampleBernoulli(0.3) ? strength * rng.SampleUniform(0, 0.25) : 0;
  cv::Mat table(1, 256, CV_8U);
  for (int level = 0; level < table.cols; ++level) {
    table.at<uint8_t>(level) = cv::saturate_cast<uint8_t>(
        255 * (haze + (1 - haze) * exposure * std::pow(level / 255.0, gamma)));
  }
  cv::LUT(bgr, table, bgr);
}

void JitterSharpness(cv::Mat& bgr, double strength, Rng& rng) {
  const double kind = rng.SampleUniform(0, 1);
  if (kind < 0.2) {
    cv::GaussianBlur(bgr, bgr, {5, 5}, 0.3 + strength * rng.SampleUniform(0, 0.9));
  } else if (kind < 0.35) {
    constexpr int kMotionBlurRadiusPx = 3;
    cv::Mat motion_kernel =
        cv::Mat::zeros(2 * kMotionBlurRadiusPx + 1, 2 * kMotionBlurRadiusPx + 1, CV_32F);
    const double half_length_px = strength * rng.SampleUniform(1, kMotionBlurRadiusPx);
    const cv::Point end(cvRound(half_length_px),
                        cvRound(half_length_px * rng.SampleUniform(-0.6, 0.6)));
    cv::line(motion_kernel, cv::Point(kMotionBlurRadiusPx, kMotionBlurRadiusPx) - end,
             cv::Point(kMotionBlurRadiusPx, kMotionBlurRadiusPx) + end, 1);
    cv::filter2D(bgr, bgr, -1, motion_kernel / cv::sum(motion_kernel)[0]);
  } else if (kind < 0.5) {
    cv::Mat blurred;
    cv::GaussianBlur(bgr, blurred, {5, 5}, 1.2);
    const double amount = strength * rng.SampleUniform(0.3, 1.2);
    cv::addWeighted(bgr, 1 + amount, blurred, -amount, 0, bgr);
  }
}

void AddNoise(cv::Mat& bgr, double strength, Rng& rng) {
  // A phone's noise reduction leaves grain that is coarser than a pixel.
  cv::Mat noise(bgr.size() / 2 + cv::Size(1, 1), CV_16SC3);
  rng.FillNormal(noise, strength * rng.SampleUniform(1, 10));
  cv::resize(noise, noise, bgr.size());
  cv::add(bgr, noise, bgr, cv::noArray(), CV_8U);
}

// Lossy block coding at a reduced resolution, as by a messaging app.
void AddCompressionArtifacts(cv::Mat& bgr, double strength, Rng& rng) {
  const cv::Size size = bgr.size();
  const double scale = 1 - strength * rng.SampleUniform(0, 0.55);
  const int quality = cvRound(90 - strength * rng.SampleUniform(35, 80));
  cv::resize(bgr, bgr, {cvCeil(size.width * scale), cvCeil(size.height * scale)});
  std::vector<uchar> jpeg;
  cv::imencode(".jpg", bgr, jpeg, {cv::IMWRITE_JPEG_QUALITY, quality});
  cv::resize(cv::imdecode(jpeg, cv::IMREAD_COLOR), bgr, size);
}

}  // namespace

void ApplyPhotometricJitter(cv::Mat& bgr, double strength, Rng& rng) {
  // Some samples get a weak jitter, so that the source distribution is still learned well.
  strength *= std::min(1.0F, rng.SampleUniform(0, 2));
  if (strength <= 0) return;
  JitterColors(bgr, strength, rng);
  if (rng.SampleBernoulli(0.6)) AddShadows(bgr, strength, rng);
  JitterToneCurve(bgr, strength, rng);
  JitterSharpness(bgr, strength, rng);
  if (rng.SampleBernoulli(0.2)) AddNoise(bgr, strength, rng);
  if (rng.SampleBernoulli(0.3)) AddCompressionArtifacts(bgr, strength, rng);
}

cv::Matx33d VarietyColor::GetColorTransform(double object_luma) const {
  // The tints are relative to green fruit in daylight, so dark fruit is brightened first.
  constexpr double kGreenFruitLuma = 110;
  const double gain = std::clamp(kGreenFruitLuma / std::max(object_luma, 1.0), 1.0, 2.5);
  return (1 - strength) * cv::Matx33d::eye() + strength * gain * (tint * kLuma.t());
}

VarietyColor SampleVarietyColor(Rng& rng) {
  // Deep black, black, blue, purple, red, pink, pale, gold and green.
  static const std::array<cv::Vec3d, 9> kTints = {{{0.27, 0.21, 0.20},
                                                   {0.42, 0.33, 0.33},
                                                   {0.75, 0.50, 0.42},
                                                   {0.62, 0.42, 0.60},
                                                   {0.55, 0.45, 0.95},
                                                   {0.95, 0.85, 1.20},
                                                   {1.00, 1.15, 1.15},
                                                   {0.60, 1.05, 1.20},
                                                   {0.60, 1.08, 0.92}}};
  return {kTints.at(rng.SampleIndex(kTints.size())), rng.SampleUniform(0.7, 1)};
}

}  // namespace vinea
