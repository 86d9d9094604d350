#pragma once

#include <cstdint>

namespace vinea {

// Where a network runs.
enum class Device : uint8_t { kCpu, kCuda };

inline constexpr const char* kNoGpuMessage =
    "--device cuda needs an NVIDIA GPU with its driver, and an environment made from "
    "environment-cuda.yml. No GPU can be used here, so leave the option out to run on the CPU.";

}  // namespace vinea
