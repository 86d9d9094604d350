#include "benchmarks/counting/compositor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <optional>

namespace vinea::benchmark {
namespace {

using Quad = std::array<cv::Point2f, 4>;

constexpr int kUnassigned = -1;
constexpr float kMinTransmittance = 0.01F;
const Quad kUnitCorners{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};

// Returns nullopt if a corner is behind the camera or close to its plane.
std::optional<Quad> ProjectCorners(const Sprite& sprite, const PinholeCamera& camera,
                                   float time_s) {
  constexpr float kMinDepthM = 0.2F;
  const float phase = 4 * time_s + 40 * sprite.center_m.x;
  const cv::Point3f center =
      sprite.center_m +
      cv::Point3f(std::sin(phase), 0.5F * std::sin(1.3F * phase), 0) * sprite.sway_m;
  const cv::Point3f right(std::cos(sprite.roll_rad), std::sin(sprite.roll_rad), 0);
  const cv::Point3f down(-right.y, right.x, 0);
  Quad corners;
  for (size_t i = 0; i < corners.size(); ++i) {
    const cv::Point3f point =
        camera.Project(center + right * ((kUnitCorners[i].x - 0.5F) * sprite.size_m.width) +
                       down * ((kUnitCorners[i].y - 0.5F) * sprite.size_m.height));
    if (point.z < kMinDepthM) return std::nullopt;
    corners[i] = {point.x, point.y};
  }
  return corners;
}

// Front-to-back compositing, which skips the pixels that are already opaque.
struct Canvas {
  // Premultiplied by alpha.
  cv::Mat3f color;
  cv::Mat1f transmittance;
  // Of the nearest sprite that is opaque at each pixel; kUnassigned if there is none yet.
  cv::Mat1i bunch_ids;
};

// Bilinear. `x` and `y` must be between the centers of the outermost pixels.
cv::Vec4f SampleTexture(const cv::Mat4b& bgra, float x, float y) {
  const int column = static_cast<int>(x);
  const int row = static_cast<int>(y);
  const float right = x - static_cast<float>(column);
  const float bottom = y - static_cast<float>(row);
  const cv::Vec4b* upper = bgra[row] + column;
  const cv::Vec4b* lower = bgra[row + 1] + column;
  cv::Vec4f sample;
  if ((upper[0][3] | upper[1][3] | lower[0][3] | lower[1][3]) == 0) return sample;
  for (int channel = 0; channel < 4; ++channel) {
    const auto interpolate_row = [&](const cv::Vec4b* pixels) {
      return static_cast<float>(pixels[0][channel]) +
             right * static_cast<float>(pixels[1][channel] - pixels[0][channel]);
    };
    sample[channel] = (1 - bottom) * interpolate_row(upper) + bottom * interpolate_row(lower);
  }
  return sample;
}

void DrawSprite(const Sprite& sprite, const Quad& corners, cv::Rect region, Canvas& canvas) {
  const auto max_x = static_cast<float>(sprite.bgra.cols - 1);
  const auto max_y = static_cast<float>(sprite.bgra.rows - 1);
  const Quad texture_corners{{{0, 0}, {max_x, 0}, {max_x, max_y}, {0, max_y}}};
  const cv::Matx33f to_texture =
      cv::getPerspectiveTransform(corners.data(), texture_corners.data());
  for (int row = region.y; row < region.br().y; ++row) {
    float* transmittances = canvas.transmittance[row];
    for (int column = region.x; column < region.br().x; ++column) {
      if (transmittances[column] < kMinTransmittance) continue;
      const cv::Point3f point = to_texture * cv::Point2f(static_cast<float>(column) + 0.5F,
                                                         static_cast<float>(row) + 0.5F);
      const float x = point.x / point.z;
      const float y = point.y / point.z;
      if (!(x >= 0 && y >= 0 && x < max_x && y < max_y)) continue;
      const cv::Vec4f sample = SampleTexture(sprite.bgra, x, y);
      const float alpha = sample[3] / 255;
      if (alpha == 0) continue;
      canvas.color(row, column) +=
          cv::Vec3f(sample[0], sample[1], sample[2]) * (alpha * transmittances[column]);
      transmittances[column] *= 1 - alpha;
      if (int& id = canvas.bunch_ids(row, column); id == kUnassigned && alpha >= 0.5F)
        id = sprite.bunch_id;
    }
  }
}

cv::Mat3b CompositeOverSky(const Canvas& canvas) {
  const cv::Vec3f sky_color(250, 240, 232);
  cv::Mat3b bgr(canvas.color.size());
  for (int row = 0; row < bgr.rows; ++row) {
    for (int column = 0; column < bgr.cols; ++column) {
      bgr(row, column) = canvas.color(row, column) + sky_color * canvas.transmittance(row, column);
    }
  }
  return bgr;
}

}  // namespace

RenderedView CompositeSprites(std::span<const Sprite> sprites, const PinholeCamera& camera,
                              float time_s) {
  struct DrawnBunch {
    const Sprite* sprite;
    cv::Rect region;
    double area_px;
  };
  Canvas canvas{cv::Mat3f::zeros(camera.size), cv::Mat1f(camera.size, 1.0F),
                cv::Mat1i(camera.size, kUnassigned)};
  std::vector<DrawnBunch> bunches;
  for (const Sprite& sprite : sprites) {
    const std::optional<Quad> corners = ProjectCorners(sprite, camera, time_s);
    if (!corners) continue;
    const cv::Rect region = cv::boundingRect(*corners) & cv::Rect({}, camera.size);
    if (region.empty()) continue;
    DrawSprite(sprite, *corners, region, canvas);
    if (sprite.bunch_id != 0)
      bunches.push_back(
          {&sprite, region, cv::contourArea(*corners) * cv::mean(sprite.bgra)[3] / 255});
  }

  RenderedView image{.bgr = CompositeOverSky(canvas)};
  for (const auto& [sprite, region, area_px] : bunches) {
    cv::Mat1b mask = canvas.bunch_ids(region) == sprite->bunch_id;
    // A box does not extend to slivers between occluders.
    cv::morphologyEx(mask, mask, cv::MORPH_OPEN, cv::Mat(), {-1, -1}, 1, cv::BORDER_CONSTANT, 0);
    const int visible_px = cv::countNonZero(mask);
    if (visible_px == 0) continue;
    (sprite->in_background_row ? image.background_bunches : image.bunches)
        .push_back({.box = cv::boundingRect(mask) + region.tl(),
                    .track_id = sprite->bunch_id,
                    .visibility = std::min(1.0, visible_px / area_px)});
  }
  return image;
}

}  // namespace vinea::benchmark
