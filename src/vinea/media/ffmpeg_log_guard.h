#pragma once

#include <atomic>

namespace vinea {

// While any instance exists, FFmpeg's log messages are discarded. FFmpeg has one log callback per
// process, so at other times the messages are the host's, and are printed at its log level.
class FfmpegLogGuard {
 public:
  FfmpegLogGuard() { ++instance_count; }
  FfmpegLogGuard(const FfmpegLogGuard&) = delete;
  FfmpegLogGuard& operator=(const FfmpegLogGuard&) = delete;
  ~FfmpegLogGuard() { --instance_count; }

  [[nodiscard]] static bool IsActive() { return instance_count > 0; }

 private:
  static inline std::atomic<int> instance_count = 0;
};

}  // namespace vinea
