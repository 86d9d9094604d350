#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/cli/parser.h"
#include "vinea/survey/cluster.h"

namespace vinea::cli {

// Thrown out of a command when its host cancels it or only inspects its options.
struct Stopped {};

// The environment of a command: the command line, or a program that calls the library.
struct Host {
  // Receives each line of the result.
  std::function<void(std::string_view)> print = [](std::string_view) {};
  // Receives progress, notices and warnings, formatted for standard error.
  std::function<void(std::string_view)> log = [](std::string_view) {};
  bool log_is_terminal = false;
  // Polled at each progress update; true cancels the command.
  std::function<bool()> stop = [] { return false; };
  // Empty for one machine.
  Cluster cluster;
  // If set, it receives the command's unparsed options, and the command does not run.
  std::function<void(Parser&, const Parser::Help&)> inspect;

  // Filled in by the command.
  std::vector<std::string> warnings;
  std::filesystem::path output_directory;
};

}  // namespace vinea::cli
