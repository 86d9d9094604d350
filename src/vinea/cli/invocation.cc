#include "vinea/cli/invocation.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "vinea/cli/command.h"
#include "vinea/core/json.h"

namespace vinea::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxThreads = 1024;

// The directory of an interrupted run with the same `run_key`, or else a new timestamped path.
fs::path ChooseDefaultOutputPath(std::string command, std::string_view run_key) {
  std::ranges::replace(command, ' ', '-');
  const std::string prefix = fmt::format("vinea-{}-", command);
  std::error_code ignored_error;
  for (const fs::directory_entry& entry : fs::directory_iterator(".", ignored_error)) {
    if (fs::path name = entry.path().filename();
        name.native().starts_with(prefix) && OutputDirectory::HasResumableRun(name, run_key)) {
      return name;
    }
  }
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  const std::string stem = fmt::format("{}{:%Y%m%d-%H%M%S}", prefix, local);
  std::string name = stem;
  for (int number = 2; fs::exists(name, ignored_error); ++number) {
    name = fmt::format("{}-{}", stem, number);
  }
  return name;
}

}  // namespace

Invocation::Invocation(const Command& command, std::vector<std::string> arguments, Host& host)
    : command_(command),
      arguments_(std::move(arguments)),
      host_(host),
      progress_(host.log, host.log_is_terminal) {
  context_.threads = GetAvailableThreadCount();
}

void Invocation::Parse(OutputMode output_mode) {
  if (output_mode == OutputMode::kDirectory) {
    AddOption("-o,--output", output_path_, "The output directory; by default a new one");
  }
  AddOption("--threads", context_.threads, "The total number of threads").SetRange(1, kMaxThreads);
  AddOption("--seed", context_.seed, "The random seed").SetMin(0);
  AddOption("--quiet", quiet_, "Show no progress");
  const Help help{std::string(command_.name), std::string(command_.help),
                  std::string(command_.example), GetCommandNames()};
  if (host_.inspect) {
    host_.inspect(*this, help);
    throw Stopped();
  }
  ParseArguments(help, arguments_);

  context_.threads = FitThreadCountToAddressSpace(context_.threads);
  thread_budget_.emplace(context_.threads);
  context_.progress = [this](const Progress& progress) {
    ThrowIfStopped();
    if (!quiet_) progress_.Update(progress);
  };
  if (quiet_) return;
  context_.notify = [this](std::string_view message) { progress_.LogMessage(message); };
}

OutputDirectory& Invocation::GetOutput() {
  // Concurrent commands in one process must not choose the same new path.
  static std::mutex naming_mutex;
  const std::scoped_lock lock(naming_mutex);
  if (output_) return *output_;
  if (!output_path_.empty()) return output_.emplace(output_path_);
  nlohmann::json options = GetValues();
  for (const char* ignored_option : {"threads", "quiet"}) options.erase(ignored_option);
  const std::string run_key = DumpJson(options);
  output_path_ = ChooseDefaultOutputPath(std::string(command_.name), run_key);
  return output_.emplace(output_path_, run_key);
}

nlohmann::json Invocation::MakeRunRecord() const {
  return {{"command", command_.name}, {"options", GetValues()}, {"seed", context_.seed}};
}

void Invocation::Commit(const std::map<std::string, std::string>& metadata) {
  OutputDirectory& output = GetOutput();
  nlohmann::json record = MakeRunRecord();
  for (const auto& [name, value] : metadata) record[name] = value;
  output.Commit(record);
}

void Invocation::Print(std::string_view line) {
  progress_.EndStage();
  host_.print(line);
}

void Invocation::Warn(std::string_view message) {
  host_.warnings.emplace_back(message);
  progress_.LogMessage(fmt::format("vinea: warning: {}", message));
}

int Invocation::Finish(std::span<const std::string> read_errors) {
  progress_.EndStage();
  for (const std::string& message : read_errors) Warn(message);
  if (output_) {
    host_.output_directory = output_->GetPath();
    if (!output_->GetBackupPath().empty()) {
      context_.notify(
          fmt::format("What was there before is now in {}", output_->GetBackupPath().string()));
    }
    Print(fmt::format("Results: {}", output_->GetPath().string()));
  }
  return read_errors.empty() ? kExitSuccess : kExitReadErrors;
}

}  // namespace vinea::cli
