#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "vinea/core/progress.h"

namespace vinea::cli {

// Such as "Counting: 120 of 500 frames, 60 a second, 0:06 left". A `rate_per_s` of 0 is unknown.
[[nodiscard]] std::string FormatProgress(const Progress& progress, double rate_per_s);

// On a terminal, rewrites one line. Otherwise, logs a line periodically and at the end of each
// stage.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  ProgressLine(std::function<void(std::string_view)> write, bool is_terminal)
      : write_(std::move(write)), is_terminal_(is_terminal) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { EndStage(); }

  void Update(const Progress& progress, Clock::time_point now = Clock::now());
  // Writes `message` on its own line.
  void LogMessage(std::string_view message);
  // Flushes the current stage's last line.
  void EndStage() noexcept;

 private:
  void Write(const std::string& line, bool is_persistent) noexcept;

  std::function<void(std::string_view)> write_;
  bool is_terminal_;
  std::recursive_mutex mutex_;
  std::string stage_;
  // The stage's latest line, until it is written persistently.
  std::string pending_line_;
  // The rate is measured from a stage's first report, which is above 0 in a resumed run.
  Clock::time_point stage_start_time_;
  int64_t first_done_ = 0;
  int64_t last_done_ = 0;
  Clock::time_point next_write_time_;
};

}  // namespace vinea::cli
