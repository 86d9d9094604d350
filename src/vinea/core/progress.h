#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace vinea {

struct Progress {
  // The current stage, such as "Training".
  std::string_view stage;
  // The unit of `done` and `total`, in the plural, such as "frames".
  std::string_view unit;
  int64_t done = 0;
  // 0 if unknown.
  int64_t total = 0;
  // Shown after the rate, such as "loss 1.23".
  std::string_view detail;
};

// Passed to every long-running operation. The library never prints: it calls these callbacks, from
// one thread at a time.
struct Context {
  // The thread budget shared by decoding, optical flow, inference and training.
  int threads = 1;
  uint64_t seed = 0;
  std::function<void(const Progress&)> progress = [](const Progress&) {};
  // Receives a message to display immediately, such as "Resuming from step 400."
  std::function<void(std::string_view)> notify = [](std::string_view) {};
};

}  // namespace vinea
