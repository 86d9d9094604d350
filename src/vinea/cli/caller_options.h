#pragma once

// `count` and `detect` for a program that takes their results in memory.

#include <functional>

#include "vinea/cli/invocation.h"
#include "vinea/count/count_result.h"
#include "vinea/count/detection_source.h"
#include "vinea/infer/annotate_images.h"

namespace vinea::cli {

// The defaults are the command line's.
struct CallerOptions {
  bool write_files = true;
  // If set, it replaces the model of `count`.
  std::function<DetectionSource(const CountOptions&, const Context&)> make_source;
  std::function<void(const CountResult&)> on_count;
  std::function<void(Detections, bool has_masks)> on_detections;
};

// Each returns the exit status.
[[nodiscard]] int RunCount(Invocation& invocation, const CallerOptions& caller);
[[nodiscard]] int RunDetect(Invocation& invocation, const CallerOptions& caller);

// As RunCommand() of command.h. If `run` is set, it replaces the command's registered function.
[[nodiscard]] int RunCommand(std::string_view name, std::vector<std::string> arguments, Host& host,
                             const std::function<int(Invocation&)>& run);

}  // namespace vinea::cli
