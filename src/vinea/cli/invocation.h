#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/cli/host.h"
#include "vinea/cli/parser.h"
#include "vinea/cli/progress_line.h"
#include "vinea/core/output_directory.h"
#include "vinea/core/progress.h"
#include "vinea/core/thread_budget.h"
#include "vinea/media/ffmpeg_log_guard.h"

namespace vinea::cli {

// The exit statuses.
inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitReadErrors = 3;

struct Command;

// One run of a command: its options, its progress and its output directory. See command.h.
class Invocation : public Parser {
 public:
  Invocation(const Command& command, std::vector<std::string> arguments, Host& host);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  enum class OutputMode : uint8_t { kDirectory, kNoDirectory };

  // Adds --threads, --seed, --quiet, --config and, with kDirectory, -o. Then parses the arguments
  // and sets the thread budget.
  void Parse(OutputMode output_mode = OutputMode::kDirectory);

  // Shows progress and notices on standard error, unless --quiet.
  [[nodiscard]] const vinea::Context& Context() const { return context_; }

  // The executor for remote tasks; empty on a single machine.
  [[nodiscard]] const vinea::Cluster& GetCluster() const { return host_.cluster; }

  // The directory of -o, or a new one. It is created and locked on the first call.
  [[nodiscard]] OutputDirectory& GetOutput();

  // The command, its options and the seed, for OutputDirectory::Commit().
  [[nodiscard]] nlohmann::json MakeRunRecord() const;

  // Commits GetOutput() with MakeRunRecord() and `metadata`, such as {{"model_sha256", hash}}.
  void Commit(const std::map<std::string, std::string>& metadata = {});

  // Ends the progress line, and prints `line` on standard output.
  void Print(std::string_view line);

  // Throws Stopped if the host has canceled the command.
  void ThrowIfStopped() const {
    if (host_.stop()) throw Stopped();
  }

  // Shown even with --quiet.
  void Warn(std::string_view message);

  // Logs each of `read_errors` as a warning, prints the output path, and returns the exit status.
  [[nodiscard]] int Finish(std::span<const std::string> read_errors = {});

 private:
  const Command& command_;
  std::vector<std::string> arguments_;
  Host& host_;
  vinea::Context context_;
  bool quiet_ = false;
  std::filesystem::path output_path_;
  std::optional<OutputDirectory> output_;
  ProgressLine progress_;
  std::optional<ThreadBudget> thread_budget_;
  FfmpegLogGuard log_guard_;
};

}  // namespace vinea::cli
