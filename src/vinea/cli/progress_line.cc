#include "vinea/cli/progress_line.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

namespace vinea::cli {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr auto kTerminalPeriod = 100ms;
constexpr auto kFirstLogDelay = 1s;
constexpr auto kLogPeriod = 10s;

std::string FormatDuration(double seconds) {
  const int64_t total_s = std::llround(std::ceil(seconds));
  if (total_s < 3600) return fmt::format("{}:{:02}", total_s / 60, total_s % 60);
  return fmt::format("{}:{:02}:{:02}", total_s / 3600, total_s / 60 % 60, total_s % 60);
}

// A line that wrapped could not be rewritten.
size_t GetMaxLineWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

}  // namespace

std::string FormatProgress(const Progress& progress, double rate_per_s) {
  // A header can understate the total.
  const bool has_total = progress.total > 0 && progress.done <= progress.total;
  std::string line =
      fmt::format("{}: {}{} {}", progress.stage, progress.done,
                  has_total ? fmt::format(" of {}", progress.total) : "", progress.unit);
  if (rate_per_s > 0) {
    line += fmt::format(", {:.{}f} a second", rate_per_s,
                        rate_per_s < 1    ? 2
                        : rate_per_s < 10 ? 1
                                          : 0);
    if (has_total && progress.done < progress.total) {
      const auto remaining_count = static_cast<double>(progress.total - progress.done);
      line += fmt::format(", {} left", FormatDuration(remaining_count / rate_per_s));
    }
  }
  if (!progress.detail.empty()) line += fmt::format(", {}", progress.detail);
  return line;
}

void ProgressLine::Update(const Progress& progress, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (progress.stage != stage_ || progress.done < last_done_) {
    EndStage();
    stage_ = progress.stage;
    stage_start_time_ = now;
    first_done_ = progress.done;
    next_write_time_ = is_terminal_ ? now : now + kFirstLogDelay;
  }
  last_done_ = progress.done;
  const double elapsed_s = std::chrono::duration<double>(now - stage_start_time_).count();
  const auto done = static_cast<double>(progress.done - first_done_);
  pending_line_ = FormatProgress(progress, elapsed_s > 0 ? done / elapsed_s : 0);
  if (now < next_write_time_) return;
  next_write_time_ = now + (is_terminal_ ? kTerminalPeriod : kLogPeriod);
  Write(pending_line_, !is_terminal_);
  if (!is_terminal_) pending_line_.clear();
}

void ProgressLine::LogMessage(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  Write(std::string(message), true);
}

void ProgressLine::EndStage() noexcept {
  const std::scoped_lock lock(mutex_);
  if (!pending_line_.empty()) Write(pending_line_, true);
  pending_line_.clear();
  stage_.clear();
}

void ProgressLine::Write(const std::string& line, bool is_persistent) noexcept {
  try {
    write_((is_terminal_ ? "\r\x1B[K" : "") +
           (is_persistent ? line + "\n" : line.substr(0, GetMaxLineWidth())));
  } catch (const std::exception&) {
    // A logging failure must not abort the command.
    return;
  }
}

}  // namespace vinea::cli
