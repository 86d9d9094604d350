#pragma once

#include <cstdint>
#include <numbers>

#include "vinea/core/rng.h"

namespace vinea::synth {

using vinea::Rng;

inline constexpr float kTwoPi = 2 * std::numbers::pi_v<float>;

// The streams of Rng, so that no training image repeats a test or demo row.
enum Stream : uint8_t { kTextures, kTrainingImages, kRows, kCameraShake, kCameraPaths };

}  // namespace vinea::synth
