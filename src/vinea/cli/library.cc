// The functions of api/vinea.h that run commands.

#include <nlohmann/json.hpp>

#include "vinea/api/conversions.h"
#include "vinea/api/public_errors.h"
#include "vinea/cli/caller_options.h"
#include "vinea/cli/command.h"
#include "vinea/media/ffmpeg_log_guard.h"
#include "vinea/report/count_files.h"
#include "vinea/survey/cluster_tasks.h"

namespace vinea::api {
namespace {

// Returns an empty function for a command that has no typed result.
std::function<int(cli::Invocation&)> BindCommand(const std::string& command, const Hooks& hooks,
                                                 Result& result) {
  if (hooks.detector && command != "count") throw InputError("only `count` takes a detector");
  if (command != "count" && command != "detect") {
    if (!hooks.write_files) throw InputError("only `count` and `detect` take write_files");
    return {};
  }
  cli::CallerOptions caller{.write_files = hooks.write_files};
  if (hooks.detector)
    caller.make_source = std::bind_front(conversions::MakeCustomSource, *hooks.detector);
  caller.on_count = [&result](const vinea::CountResult& count) {
    result.count = conversions::ConvertCountResult(count);
  };
  caller.on_detections = [&result](Detections detections, bool has_masks) {
    result.detections = conversions::ConvertDetections(std::move(detections), has_masks);
  };
  return std::bind_back(command == "count" ? cli::RunCount : cli::RunDetect, std::move(caller));
}

}  // namespace

Result Run(const std::string& command, const std::vector<std::string>& arguments,
           const Hooks& hooks) {
  Result result;
  cli::Host host{.print = [&](std::string_view line) { (result.text += line) += '\n'; },
                 .log_is_terminal = hooks.log_is_terminal,
                 .cluster = hooks.cluster};
  if (hooks.log) host.log = hooks.log;
  if (hooks.stop) host.stop = hooks.stop;
  const int status = TranslateExceptions([&] {
    try {
      return cli::RunCommand(command, arguments, host, BindCommand(command, hooks, result));
    } catch (const cli::HelpRequested& help) {
      throw InputError(help.text);
    } catch (const cli::Stopped&) {
      throw Stopped();
    }
  });
  result.complete = status == cli::kExitSuccess;
  result.warnings = std::move(host.warnings);
  if (!host.output_directory.empty())
    result.folder = std::filesystem::absolute(host.output_directory);
  return result;
}

std::string Describe(const std::string& command) {
  return TranslateExceptions([&] { return cli::DescribeCommand(command).dump(); });
}

std::string Answer(const std::string& task, const std::filesystem::path& scratch) {
  const FfmpegLogGuard log_guard;
  const ThreadBudget budget(1);
  return TranslateExceptions([&] { return RunSurveyTask(task, scratch, WriteCountFiles, {}); });
}

}  // namespace vinea::api
