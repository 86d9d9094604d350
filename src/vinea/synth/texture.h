#pragma once

#include <array>
#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <vector>

namespace vinea::synth {

// A tileable, mipmapped square texture with four channels.
class Texture {
 public:
  // The channels are CV_32F from 0 to 1, with a side that is a power of two.
  explicit Texture(const std::array<cv::Mat, 4>& channels);

  // The texture is one unit wide. `footprint` is a pixel's width in that unit, and selects the
  // mipmap level, so that fine detail does not alias as the camera moves.
  [[nodiscard]] cv::Vec4f Sample(float u, float v, float footprint) const {
    const MipLevel* level = levels_.data();
    while (level->side > 4 && footprint * static_cast<float>(level->side) > 1.5F) ++level;
    // In 256ths of a texel, from texel centers. Unsigned wrap-around makes the square repeat.
    const auto scale = static_cast<float>(level->side << 8U);
    const uint32_t x = static_cast<uint32_t>(static_cast<int64_t>(u * scale)) - 128;
    const uint32_t y = static_cast<uint32_t>(static_cast<int64_t>(v * scale)) - 128;
    const uint32_t wrap = level->side - 1;
    const auto sample_row = [&](uint32_t row) {
      const uint32_t* texels = &level->texels[size_t{row & wrap} * level->side];
      return Blend(texels[(x >> 8U) & wrap], texels[((x >> 8U) + 1) & wrap], x & 255U);
    };
    const uint32_t texel = Blend(sample_row(y >> 8U), sample_row((y >> 8U) + 1), y & 255U);
    const auto get_channel = [&](uint32_t shift) {
      return static_cast<float>(static_cast<int>((texel >> shift) & 255U)) * (1.0F / 255);
    };
    return {get_channel(0), get_channel(8), get_channel(16), get_channel(24)};
  }

 private:
  struct MipLevel {
    uint32_t side;
    std::vector<uint32_t> texels;
  };

  // All four bytes, two at a time.
  static uint32_t Blend(uint32_t from, uint32_t to, uint32_t weight) {
    constexpr uint32_t kEven = 0x00FF00FF;
    const uint32_t even = (from & kEven) * (256 - weight) + (to & kEven) * weight;
    const uint32_t odd = ((from >> 8U) & kEven) * (256 - weight) + ((to >> 8U) & kEven) * weight;
    return ((even >> 8U) & kEven) | (odd & ~kEven);
  }

  std::vector<MipLevel> levels_;
};

inline constexpr int kLeafShapes = 10;
inline constexpr int kLeafOutlineSide = 512;

struct LeafShape {
  // Non-zero on the blade.
  cv::Mat1b outline;
  // Veins, blotches, and the height gradients across and along the blade, with 0.5 for flat.
  Texture surface;
};

// Procedural, and the same in every scene.
struct Textures {
  // Each around 0.5: value noise at 1/16 of the width, coarser value noise, fractal noise, and
  // grain.
  Texture noise;
  // The soil's brightness, the litter's brightness, where there is litter, and grain.
  Texture ground;
  // Distant leaves: brightness, youth, where there is a leaf, and grain.
  Texture hedge;
  std::vector<LeafShape> leaves;
};

// Generated on first use.
[[nodiscard]] const Textures& GetSharedTextures();

}  // namespace vinea::synth
