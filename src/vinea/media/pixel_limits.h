#pragma once

#include <cstdint>

namespace vinea {

// Allows a 200-megapixel phone image.
inline constexpr int64_t kMaxImagePixels = 250'000'000;
// 8K video has 33 million.
inline constexpr int64_t kMaxFramePixels = 70'000'000;
// 18 hours at 30 frames a second.
inline constexpr int kMaxFrames = 2'000'000;

}  // namespace vinea
