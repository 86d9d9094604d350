#include <cstdio>

#include "vinea/cli/command.h"
#include "vinea/server/serve_survey.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::filesystem::path directory;
  ServeOptions options;
  invocation.AddArgument("DIRECTORY", directory,
                         "Holds the sheet, the videos and the results; it may be new");
  invocation.AddOption(
      "--host", options.host,
      "The address to listen on; 0.0.0.0 lets other devices of a trusted network connect");
  invocation.AddOption("--port", options.port, "The port; 0 takes a free one");
  invocation.AddOption("--max-upload-gb", options.max_upload_gb, "The size limit for one video");
  invocation.AddOption("--model", options.model, "The model that counts until it is adapted");
  invocation.AddOption("--steps", options.steps, "As for adapt");
  invocation.AddOption("--pictures", options.pictures, "As for adapt");
  invocation.Parse(Invocation::OutputMode::kNoDirectory);

  const auto print_url = [&](const std::string& url) {
    invocation.Print(url);
    // A pipe would otherwise hold it until the exit.
    static_cast<void>(std::fflush(stdout));
    invocation.Context().notify("Open that address in a browser. Ctrl-C stops the server.");
  };
  ServeSurvey(directory, options, {print_url, [&] { invocation.ThrowIfStopped(); }},
              invocation.Context());
}

const Registration kServe(
    {.name = "serve",
     .help = "Run a survey from a browser: upload videos, check counts and get the yield",
     .example = "harvest",
     .run = Run});

}  // namespace
}  // namespace vinea::cli
