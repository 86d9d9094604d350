#include "vinea/cli/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <map>
#include <mutex>
#include <new>
#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>
#include <ranges>
#include <utility>

#include "vinea/cli/caller_options.h"
#include "vinea/core/address_space.h"
#include "vinea/core/error.h"
#include "vinea/core/option_check.h"
#include "vinea/core/version.h"

namespace vinea::cli {
namespace {

std::map<std::string_view, Command>& GetCommandRegistry() {
  static std::map<std::string_view, Command> commands;
  return commands;
}

// One line per command whose name starts with `prefix`.
std::string FormatCommandList(std::string_view prefix) {
  size_t name_width = 0;
  for (const auto& [name, command] : GetCommandRegistry())
    name_width = std::max(name_width, name.size());
  std::string lines;
  for (const auto& [name, command] : GetCommandRegistry()) {
    if (!name.starts_with(prefix)) continue;
    lines += fmt::format("  {:<{}}  {}\n", name, name_width, command.help);
  }
  return lines;
}

std::string FormatUsage(std::string_view prefix) {
  return fmt::format(
      "vinea detects, tracks and counts grape bunches in video.\n\n"
      "Usage: vinea COMMAND [OPTIONS]\n\nCommands:\n{}\n"
      "`vinea COMMAND --help` gives a command's options and an example.\n",
      FormatCommandList(prefix));
}

bool IsHelpFlag(std::string_view argument) { return argument == "-h" || argument == "--help"; }

int Dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) {
    fmt::print(stderr, "{}", FormatUsage(""));
    return kExitBadInput;
  }
  if (arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (IsHelpFlag(arguments.front())) {
    fmt::print("{}", FormatUsage(""));
    return kExitSuccess;
  }
  if (arguments.front() == "--version") {
    fmt::print("vinea {}\n", GetVersion());
    return kExitSuccess;
  }

  std::string name = arguments.front();
  auto next_argument = arguments.begin() + 1;
  if (const std::string group = name + " ";
      !GetCommandRegistry().contains(name) && !FormatCommandList(group).empty()) {
    const std::string subcommand = next_argument == arguments.end() ? "" : *next_argument++;
    if (IsHelpFlag(subcommand)) {
      fmt::print("{}", FormatUsage(group));
      return kExitSuccess;
    }
    if (!GetCommandRegistry().contains(group + subcommand)) {
      throw InputError("`{}` needs one of these:\n{}", name, FormatCommandList(group));
    }
    name = group + subcommand;
  }
  Host terminal{.print = [](std::string_view line) { fmt::print("{}\n", line); },
                .log = [](std::string_view text) { fmt::print(stderr, "{}", text); },
                .log_is_terminal = isatty(STDERR_FILENO) != 0};
  return RunCommand(name, {next_argument, arguments.end()}, terminal);
}

int ReportError(int status, std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  static_cast<void>(std::fputs(fmt::format("vinea: {}\n", message).c_str(), stderr));
  return status;
}

// Prints the message for `exception`, and returns the exit status.
int ReportException(const std::exception_ptr& exception) {
  constexpr std::string_view kOutOfMemory =
      "out of memory. Try fewer --threads, or close other programs.";
  try {
    std::rethrow_exception(exception);
  } catch (const InputError& error) {
    return ReportError(kExitBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return ReportError(kExitFailure, kOutOfMemory);
  } catch (const cv::Exception& error) {
    return ReportError(kExitFailure,
                       error.code == cv::Error::StsNoMem ? kOutOfMemory : error.what());
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    // TBB has no exception type for this.
    if (message.starts_with("pthread_create")) {
      return ReportError(kExitFailure,
                         fmt::format("a thread cannot be started ({}), probably for lack of "
                                     "memory. Try fewer --threads.",
                                     message));
    }
    // Libraries report a failed allocation in many ways, such as "could not create a primitive".
    if (!GetAddressSpaceLimitBytes()) return ReportError(kExitFailure, message);
    return ReportError(kExitFailure,
                       fmt::format("{}, possibly for lack of memory. Raise `ulimit -v`.",
                                   message.substr(0, message.find('\n'))));
  }
}

}  // namespace

Registration::Registration(const Command& command) noexcept {
  GetCommandRegistry().emplace(command.name, command);
}

std::vector<std::string> GetCommandNames() {
  const auto names = std::views::keys(GetCommandRegistry());
  return {names.begin(), names.end()};
}

int RunCommand(std::string_view name, std::vector<std::string> arguments, Host& host) {
  return RunCommand(name, std::move(arguments), host, {});
}

int RunCommand(std::string_view name, std::vector<std::string> arguments, Host& host,
               const std::function<int(Invocation&)>& run) {
  const auto entry = GetCommandRegistry().find(name);
  if (entry == GetCommandRegistry().end()) {
    throw InputError("`{}` is not a command. The commands are:\n{}", name, FormatCommandList(""));
  }
  Invocation invocation(entry->second, std::move(arguments), host);
  try {
    return run ? run(invocation) : entry->second.run(invocation);
  } catch (const OptionError& error) {
    std::string message = error.what();
    std::replace(message.begin(), std::ranges::find(message, ' '), '_', '-');
    throw InputError("--{}", message);
  }
}

nlohmann::json DescribeCommand(std::string_view name) {
  nlohmann::json description;
  Host host{.inspect = [&](Parser& parser, const Parser::Help&) {
    description = parser.DescribeOptions();
  }};
  try {
    static_cast<void>(RunCommand(name, {}, host));
  } catch (const Stopped&) {
    return description;
  }
  throw std::logic_error(fmt::format("`{}` did not parse its options", name));
}

int RunProgram(std::span<const std::string> arguments) {
  try {
    const int status = Dispatch({arguments.begin(), arguments.end()});
    return std::fflush(stdout) == 0
               ? status
               : ReportError(kExitFailure, "standard output cannot be written.");
  } catch (const HelpRequested& help) {
    static_cast<void>(std::fputs(help.text.c_str(), stdout));
    return kExitSuccess;
  } catch (const std::exception&) {
    return ReportException(std::current_exception());
  }
}

void ExitOnUncaughtException() {
  const std::exception_ptr exception = std::current_exception();
  if (!exception) std::abort();
  // Several threads may fail at once, and only the first reports.
  static std::recursive_mutex mutex;
  const std::scoped_lock lock(mutex);
  static bool is_reporting = false;
  std::_Exit(std::exchange(is_reporting, true) ? kExitFailure : ReportException(exception));
}

}  // namespace vinea::cli
