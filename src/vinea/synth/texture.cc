#include "vinea/synth/texture.h"

#include <opencv2/imgproc.hpp>

#include "vinea/synth/rng.h"

namespace vinea::synth {
namespace {

using Outline = std::vector<cv::Point2f>;

// Tileable value noise around 0, with `cells` cells per side.
cv::Mat MakeValueNoise(int side, int cells, Rng& rng) {
  cv::Mat1f coarse(cells, cells);
  for (float& value : coarse) value = rng.SampleUniform(-0.5F, 0.5F);
  cv::Mat padded;
  cv::copyMakeBorder(coarse, padded, 2, 2, 2, 2, cv::BORDER_WRAP);
  const int scale = side / cells;
  cv::Mat fine;
  cv::resize(padded, fine, padded.size() * scale, 0, 0, cv::INTER_CUBIC);
  return fine(cv::Rect(2 * scale, 2 * scale, side, side));
}

// Tileable fractal noise around 0.5, with octaves from `cells` per side down to one texel.
cv::Mat MakeFractalNoise(int side, int cells, float persistence, Rng& rng) {
  cv::Mat sum(side, side, CV_32F, 0.5);
  for (float weight = 0.55F; cells < side; cells *= 2, weight *= persistence) {
    cv::scaleAdd(MakeValueNoise(side, cells, rng), weight, sum, sum);
  }
  return sum;
}

// The directions of a vine leaf's main veins from the tip, and the lengths of their lobes.
constexpr std::array<float, 7> kLobeAngles = {0, 0.9F, -0.9F, 1.8F, -1.8F, 2.6F, -2.6F};
constexpr std::array<float, 7> kLobeLengths = {1, 0.9F, 0.9F, 0.72F, 0.72F, 0.6F, 0.6F};

cv::Point2f ConvertPolarToPoint(float angle, float length) {
  return {length * std::sin(angle), length * std::cos(angle)};
}

// Around the stalk's end, with the tip at (0, 1).
Outline MakeLeafOutline(int point_count, Rng& rng) {
  const float sinus = rng.SampleUniform(0.2F, 0.75F);
  const float tooth_frequency = rng.SampleUniform(5, 8);
  const float tooth_depth = rng.SampleUniform(0.05F, 0.12F);
  std::array<float, 7> lengths = kLobeLengths;
  for (float& length : lengths) length *= 1 + rng.SampleTriangular(0.14F);
  Outline outline;
  for (int i = 0; i < point_count; ++i) {
    const float angle = kTwoPi * (static_cast<float>(i) / static_cast<float>(point_count) - 0.5F);
    float radius = 0;
    for (size_t lobe = 0; lobe < lengths.size(); ++lobe) {
      const float angular_distance = std::abs(angle - kLobeAngles.at(lobe)) / 0.45F;
      radius =
          std::max(radius, lengths.at(lobe) * (1 - 0.14F * angular_distance -
                                               0.55F * sinus * angular_distance * angular_distance *
                                                   angular_distance * angular_distance));
    }
    const float tooth = tooth_frequency * std::abs(angle) + 0.4F * std::sin(7 * angle);
    const float notch = std::min(1.0F, (kTwoPi / 2 - std::abs(angle)) * 5);
    outline.push_back(ConvertPolarToPoint(
        angle, radius * notch * (1 - tooth_depth * (tooth - std::floor(tooth)))));
  }
  return outline;
}

cv::Point ToTexel(cv::Point2f point, int side) {
  return (point * 0.56F + cv::Point2f(0.5F, 0.37F)) * static_cast<float>(side);
}

cv::Mat MakeVeins(int side, Rng& rng) {
  cv::Mat1b veins(side, side, uint8_t{0});
  const auto draw = [&](cv::Point2f from, cv::Point2f to, int strength, int width) {
    cv::line(veins, ToTexel(from, side), ToTexel(to, side), strength, width, cv::LINE_AA);
  };
  for (size_t lobe = 0; lobe < kLobeAngles.size(); ++lobe) {
    const float angle = kLobeAngles.at(lobe);
    const float length = kLobeLengths.at(lobe);
    for (int branch = 2; branch < 12; ++branch) {
      const float along = static_cast<float>(branch) / 13 + rng.SampleTriangular(0.03F);
      const cv::Point2f root = ConvertPolarToPoint(angle, length * along);
      const float turn = branch % 2 == 0 ? 0.7F : -0.7F;
      draw(root, root + ConvertPolarToPoint(angle + turn, length * std::min(0.7F * along, 0.3F)),
           170, 1);
    }
    draw({}, ConvertPolarToPoint(angle, length), 240, 1);
    draw({}, ConvertPolarToPoint(angle, length / 2), 240, 2);
  }
  cv::Mat normalized;
  veins.convertTo(normalized, CV_32F, 1.0 / 255);
  return normalized;
}

LeafShape MakeLeaf(Rng& rng) {
  constexpr int kSide = 256;
  std::vector<cv::Point> corners;
  for (const cv::Point2f point : MakeLeafOutline(360, rng)) {
    corners.push_back(ToTexel(point, kLeafOutlineSide));
  }
  cv::Mat1b outline(kLeafOutlineSide, kLeafOutlineSide, uint8_t{0});
  cv::fillPoly(outline, corners, 255);

  // The blade waves as a whole, and puckers between its veins.
  const cv::Mat veins = MakeVeins(kSide, rng);
  cv::Mat height;
  cv::GaussianBlur(veins, height, {}, 3.5);
  height *= -rng.SampleUniform(2, 6);
  for (const int cells : {4, 8, 32, 64}) {
    cv::scaleAdd(MakeValueNoise(kSide, cells, rng), 130 / std::pow(cells, 1.35), height, height);
  }
  cv::Mat across;
  cv::Mat along;
  cv::Sobel(height, across, CV_32F, 1, 0, 3, 1.0 / 16, 0.5);
  cv::Sobel(height, along, CV_32F, 0, 1, 3, 1.0 / 16, 0.5);
  return {outline, Texture({veins, MakeFractalNoise(kSide, 8, 0.7F, rng), across, along})};
}

// Draws `shape` at a random pose, wrapped around the edges so that `canvas` stays tileable.
void DrawTiledShape(cv::Mat& canvas, const Outline& shape, float scale, float stretch,
                    const cv::Scalar& color, Rng& rng) {
  const cv::Point position{rng.SampleIndex(canvas.cols), rng.SampleIndex(canvas.rows)};
  const cv::Point2f direction = ConvertPolarToPoint(rng.SampleUniform(0, kTwoPi), scale);
  std::vector<cv::Point> corners;
  for (const cv::Point2f point : shape) {
    corners.push_back(position + cv::Point(direction * (point.y * stretch) +
                                           cv::Point2f(direction.y, -direction.x) * point.x));
  }
  const cv::Rect bounds = cv::boundingRect(corners);
  for (const int x : {-canvas.cols, 0, canvas.cols}) {
    for (const int y : {-canvas.rows, 0, canvas.rows}) {
      if (((bounds + cv::Point(x, y)) & cv::Rect({}, canvas.size())).empty()) continue;
      cv::fillPoly(canvas, corners, color, cv::LINE_8, 0, {x, y});
    }
  }
}

Texture MakeGround(Rng& rng) {
  constexpr int kSide = 512;
  const Outline pebble = {{1, 0},  {0.7F, 0.7F},   {0, 1},  {-0.7F, 0.7F},
                          {-1, 0}, {-0.7F, -0.7F}, {0, -1}, {0.7F, -0.7F}};
  cv::Mat soil = MakeFractalNoise(kSide, 8, 0.85F, rng);
  for (int i = 0; i < 900; ++i) {
    DrawTiledShape(soil, pebble, rng.SampleLogUniform(1.5F, 6), 1.3F,
                   rng.SampleUniform(0.15F, 0.95F), rng);
  }
  cv::Mat litter(kSide, kSide, CV_32FC2, cv::Scalar(0.2, 0));
  for (int i = 0; i < 7000; ++i) {
    DrawTiledShape(litter, pebble, 0.5F, rng.SampleUniform(8, 36), {rng.SampleUniform(0.15F, 1), 1},
                   rng);
  }
  std::vector<cv::Mat> channels;
  cv::split(litter, channels);
  return Texture({soil, channels[0], channels[1], MakeFractalNoise(kSide, 32, 0.8F, rng)});
}

Texture MakeHedge(Rng& rng) {
  constexpr int kSide = 512;
  constexpr int kLeafCount = 3000;
  cv::Mat hedge(kSide, kSide, CV_32FC3, cv::Scalar(0.3, 0.5, 0));
  for (int i = 0; i < kLeafCount; ++i) {
    // Later leaves lie on top, in more light.
    const float light = 0.25F + 0.75F * static_cast<float>(i) / kLeafCount;
    const Outline outline = MakeLeafOutline(28, rng);
    const float scale = rng.SampleUniform(8, 19);
    const float stretch = rng.SampleUniform(0.45F, 1);
    const cv::Scalar color{light * rng.SampleUniform(0.3F, 1), rng.SampleUniform(0, 1), 1};
    DrawTiledShape(hedge, outline, scale, stretch, color, rng);
  }
  std::vector<cv::Mat> channels;
  cv::split(hedge, channels);
  return Texture({channels[0], channels[1], channels[2], MakeFractalNoise(kSide, 8, 0.7F, rng)});
}

Textures MakeTextures() {
  constexpr int kSide = 256;
  Rng rng(Stream::kTextures, 0);
  Textures textures{
      Texture({MakeFractalNoise(kSide, 16, 0.4F, rng), MakeValueNoise(kSide, 4, rng) + 0.5,
               MakeFractalNoise(kSide, 8, 0.65F, rng), MakeFractalNoise(kSide, 32, 0.8F, rng)}),
      MakeGround(rng), MakeHedge(rng)};
  for (int i = 0; i < kLeafShapes; ++i) textures.leaves.push_back(MakeLeaf(rng));
  return textures;
}

}  // namespace

Texture::Texture(const std::array<cv::Mat, 4>& channels) {
  cv::Mat merged;
  cv::merge(channels.data(), channels.size(), merged);
  merged.convertTo(merged, CV_8U, 255);
  while (merged.cols >= 4) {
    std::vector<uint32_t> texels;
    texels.reserve(merged.total());
    for (const cv::Vec4b& texel : cv::Mat4b(merged)) {
      texels.push_back(uint32_t{texel[0]} | uint32_t{texel[1]} << 8U | uint32_t{texel[2]} << 16U |
                       uint32_t{texel[3]} << 24U);
    }
    levels_.push_back({static_cast<uint32_t>(merged.cols), std::move(texels)});
    cv::resize(merged, merged, merged.size() / 2, 0, 0, cv::INTER_AREA);
  }
}

const Textures& GetSharedTextures() {
  static const Textures textures = MakeTextures();
  return textures;
}

}  // namespace vinea::synth
