#include "vinea/train/synthetic_shapes.h"

#include <algorithm>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <vector>

namespace vinea {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;

cv::Mat SampleShapeMask(double side_px, Rng& rng) {
  const bool is_polygon = rng.SampleBernoulli(0.2);
  const int vertex_count = is_polygon ? 4 + rng.SampleIndex(9) : 48;
  const double roughness = rng.SampleBernoulli(0.5) ? 0.02 : rng.SampleUniform(0.03, 0.25);
  std::vector<double> radii(vertex_count, 1);
  for (int harmonic = 2; harmonic <= 7; ++harmonic) {
    const double amplitude = rng.SampleNormal(2 * roughness / harmonic);
    const double phase = rng.SampleUniform(0, kTwoPi);
    for (int vertex = 0; vertex < vertex_count; ++vertex)
      radii[vertex] += amplitude * std::cos(kTwoPi * harmonic * vertex / vertex_count + phase);
  }
  const double aspect_factor = rng.SampleScaleFactor(rng.SampleBernoulli(0.5) ? 1.1 : 1.6);
  const double rotation_rad = rng.SampleUniform(0, kTwoPi);
  const cv::Matx22d linear = cv::Matx22d(std::cos(rotation_rad), -std::sin(rotation_rad),
                                         std::sin(rotation_rad), std::cos(rotation_rad)) *
                             cv::Matx22d(aspect_factor, 0, 0, 1 / aspect_factor) * (side_px / 2);
  std::vector<cv::Point> points;
  for (int vertex = 0; vertex < vertex_count; ++vertex) {
    const double angle = kTwoPi * vertex / vertex_count;
    points.emplace_back(cv::Point2d(linear * cv::Vec2d(std::cos(angle), std::sin(angle)) *
                                    std::max(radii[vertex], 0.2)));
  }
  const cv::Rect bounds = cv::boundingRect(points);
  cv::Mat alpha = cv::Mat::zeros(bounds.size() + cv::Size(4, 4), CV_8U);
  cv::fillPoly(alpha, points, 255, cv::LINE_AA, 0, cv::Point(2, 2) - bounds.tl());
  return alpha;
}

cv::Point SamplePixel(const cv::Mat& scene, Rng& rng) {
  return {rng.SampleIndex(scene.cols), rng.SampleIndex(scene.rows)};
}

cv::Mat3f SampleTexture(const cv::Mat& scene, cv::Size size, Rng& rng) {
  cv::Scalar color = scene.at<cv::Vec3b>(SamplePixel(scene, rng));
  const double color_stddev = rng.SampleBernoulli(0.5) ? 15 : 80;
  for (int channel = 0; channel < 3; ++channel)
    color[channel] = std::clamp(color[channel] + rng.SampleNormal(color_stddev), 15.0, 240.0);

  const double magnification = rng.SampleUniform(1, 5);
  cv::Mat texture;
  cv::getRectSubPix(scene,
                    {cvCeil(size.width / magnification), cvCeil(size.height / magnification)},
                    SamplePixel(scene, rng), texture, CV_32F);
  cv::resize(texture, texture, size);
  const double contrast =
      rng.SampleBernoulli(0.65) ? rng.SampleUniform(0, 0.15) : rng.SampleUniform(0.2, 1);
  return cv::Mat(texture * contrast + (color - cv::mean(texture) * contrast));
}

// Applies the diffuse and specular shading of a sphere.
void ApplyShading(cv::Mat3f& surface, Rng& rng) {
  const double azimuth_rad = rng.SampleUniform(0, kTwoPi);
  const cv::Vec3f light = cv::normalize(
      cv::Vec3d(std::cos(azimuth_rad), std::sin(azimuth_rad), rng.SampleUniform(0.5, 2.5)));
  const float amplitude = rng.SampleUniform(0, 0.8);
  const auto specular_gain = rng.SampleBernoulli(0.5) ? rng.SampleUniform(0, 140) : 0;
  const auto shininess = static_cast<float>(15 * rng.SampleScaleFactor(4));
  for (int row = 0; row < surface.rows; ++row) {
    const auto y = static_cast<float>(2.0 * row / surface.rows - 1);
    for (int column = 0; column < surface.cols; ++column) {
      const auto x = static_cast<float>(2.0 * column / surface.cols - 1);
      const float cosine =
          std::min(1.0F, light.dot(cv::Vec3f(x, y, std::sqrt(std::max(0.0F, 1 - x * x - y * y)))));
      cv::Vec3f& pixel = surface(row, column);
      pixel = pixel * (1 + amplitude * (cosine - 0.7F)) +
              cv::Vec3f::all(specular_gain / (1 + 4 * shininess * (1 - cosine)));
    }
  }
}

}  // namespace

SyntheticShape MakeSyntheticShape(const cv::Mat& scene, double side_px, Rng& rng) {
  SyntheticShape shape{.alpha = SampleShapeMask(side_px, rng)};
  cv::Mat3f surface = SampleTexture(scene, shape.alpha.size(), rng);
  ApplyShading(surface, rng);
  surface.convertTo(shape.bgr, CV_8U);
  return shape;
}

}  // namespace vinea
