#pragma once

// Each command is one file in this directory:
//
//   int Run(Invocation& invocation) {
//     std::filesystem::path video;
//     CountOptions options;
//     invocation.AddArgument("VIDEO", video, "A video file or a directory of frames");
//     invocation.AddOption("--min-score", options.min_score, "The minimum score");
//     invocation.Parse();
//     options.Check();
//
//     const CountResult result = CountVideo(video, source, options, invocation.Context());
//     WriteCountFiles(result, invocation.GetOutput().GetStagingPath());
//     invocation.Commit();
//     invocation.Print(fmt::format("{} bunches", result.GetCount()));
//     return invocation.Finish(result.read_errors);
//   }
//
//   const Registration kCount({.name = "count",
//                              .help = "Count the bunches in a video",
//                              .example = "row.mp4 -o row",
//                              .run = Run});
//
// Python and other programs run the same function, and introspect its options. So it must have no
// side effects before Parse(), and print only through `invocation`.

#include <string>
#include <string_view>
#include <vector>

#include "vinea/cli/invocation.h"
#include "vinea/cli/program.h"

namespace vinea::cli {

struct Command {
  // One word, or two such as "label boxes".
  std::string_view name;
  // One line, without a full stop.
  std::string_view help;
  // Example arguments, without the command name.
  std::string_view example;
  // Returns the exit status.
  int (*run)(Invocation&) = nullptr;
};

// Adds a command to the registry during static initialization.
struct Registration {
  explicit Registration(const Command& command) noexcept;
};

[[nodiscard]] std::vector<std::string> GetCommandNames();

// Returns the exit status, or throws what the command throws.
[[nodiscard]] int RunCommand(std::string_view name, std::vector<std::string> arguments, Host& host);

// Returns Parser::DescribeOptions(), without running the command.
[[nodiscard]] nlohmann::json DescribeCommand(std::string_view name);

}  // namespace vinea::cli
