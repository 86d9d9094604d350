#include "vinea/baselines/kalman_filter.h"

#include <opencv2/core.hpp>

namespace vinea {
namespace {

using State = cv::Vec<double, 8>;
using Matx88d = cv::Matx<double, 8, 8>;

// The standard deviations of Wojke et al. 2017. The first two are fractions of the box's height.
constexpr double kPositionStddev = 1.0 / 20;
constexpr double kVelocityStddev = 1.0 / 160;
constexpr double kAspectStddev = 1e-2;
constexpr double kAspectVelocityStddev = 1e-5;
constexpr double kAspectMeasurementStddev = 1e-1;

Matx88d MakeNoiseCovariance(double position, double velocity) {
  const State deviations(position, position, kAspectStddev, position, velocity, velocity,
                         kAspectVelocityStddev, velocity);
  return Matx88d::diag(deviations.mul(deviations));
}

cv::Vec4d MakeMeasurement(const Box& box) {
  return {GetCenter(box).x, GetCenter(box).y, box.width / box.height, box.height};
}

}  // namespace

BoxKalmanFilter::BoxKalmanFilter(const Box& box)
    : covariance_(MakeNoiseCovariance(2 * kPositionStddev * box.height,
                                      10 * kVelocityStddev * box.height)) {
  std::ranges::copy(MakeMeasurement(box).val, mean_.val);
}

void BoxKalmanFilter::Predict() {
  Matx88d transition = Matx88d::eye();
  for (int i = 0; i < 4; ++i) transition(i, i + 4) = 1;
  covariance_ = transition * covariance_ * transition.t() +
                MakeNoiseCovariance(kPositionStddev * mean_[3], kVelocityStddev * mean_[3]);
  mean_ = transition * mean_;
}

void BoxKalmanFilter::Update(const Box& box) {
  const auto cross_covariance = covariance_.get_minor<8, 4>(0, 0);
  const auto gain = cross_covariance * ComputeInverseInnovationCovariance();
  mean_ += gain * ComputeInnovation(box);
  covariance_ -= gain * cross_covariance.t();
}

Box BoxKalmanFilter::GetBox() const {
  return MakeCenteredBox({mean_[0], mean_[1]}, {mean_[2] * mean_[3], mean_[3]});
}

double BoxKalmanFilter::ComputeSquaredMahalanobisDistance(const Box& box) const {
  const cv::Vec4d innovation = ComputeInnovation(box);
  return innovation.dot(ComputeInverseInnovationCovariance() * innovation);
}

cv::Vec4d BoxKalmanFilter::ComputeInnovation(const Box& box) const {
  return MakeMeasurement(box) - cv::Vec4d(mean_.val);
}

cv::Matx44d BoxKalmanFilter::ComputeInverseInnovationCovariance() const {
  const double position = kPositionStddev * mean_[3];
  const cv::Vec4d deviations(position, position, kAspectMeasurementStddev, position);
  return (covariance_.get_minor<4, 4>(0, 0) + cv::Matx44d::diag(deviations.mul(deviations))).inv();
}

}  // namespace vinea
