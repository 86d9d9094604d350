#pragma once

#include <opencv2/core/matx.hpp>

#include "vinea/core/box.h"

namespace vinea {

// DeepSORT's Kalman filter: a box's center, aspect ratio and height, each at a constant velocity.
// A step is one frame of the detector. Boxes must have a height above 0.
class BoxKalmanFilter {
 public:
  // The 95% quantile of the chi-square distribution with four degrees of freedom.
  static constexpr double kGatingThreshold = 9.4877;

  explicit BoxKalmanFilter(const Box& box);

  void Predict();
  void Update(const Box& box);

  [[nodiscard]] Box GetBox() const;
  // The squared Mahalanobis distance of a measurement.
  [[nodiscard]] double ComputeSquaredMahalanobisDistance(const Box& box) const;

 private:
  [[nodiscard]] cv::Vec4d ComputeInnovation(const Box& box) const;
  [[nodiscard]] cv::Matx44d ComputeInverseInnovationCovariance() const;

  cv::Vec<double, 8> mean_;
  cv::Matx<double, 8, 8> covariance_;
};

}  // namespace vinea
