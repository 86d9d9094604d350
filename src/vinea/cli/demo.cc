#include "vinea/count/demo.h"

#include <fmt/format.h>

#include "vinea/cli/command.h"
#include "vinea/report/count_files.h"
#include "vinea/report/overlay.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::string model_name = "fast";
  bool overlay = false;
  invocation.AddOption("--model", model_name, "A model file, or the name of a bundled model");
  invocation.AddOption("--overlay", overlay, "Also write overlay.mp4, with the bunches drawn on");
  invocation.Parse();

  const Model model = LoadModel(model_name);
  const Context& context = invocation.Context();
  const std::filesystem::path directory = invocation.GetOutput().GetStagingPath();
  const DemoResult demo = RunDemo(
      MakeModelSource(model, std::filesystem::path(model_name).filename().string(), {}, context),
      directory, context);
  WriteCountFiles(demo.count_result, directory);
  if (overlay) WriteOverlay(demo.video, demo.count_result, directory / "overlay.mp4", context);
  invocation.Commit({{"model_sha256", model.hash}});

  for (const std::string& warning : demo.count_result.warnings) invocation.Warn(warning);
  invocation.Print(fmt::format("Counted:    {} bunches", demo.count_result.GetCount()));
  invocation.Print(fmt::format("True count: {} bunches in view, of {} in the row", demo.true_count,
                               demo.total_count));
  return invocation.Finish(demo.count_result.read_errors);
}

const Registration kDemo(
    {.name = "demo",
     .help = "Render a vineyard row, count it, and compare with the ground truth",
     .example = "--seed 3 --overlay -o demo",
     .run = Run});

}  // namespace
}  // namespace vinea::cli
