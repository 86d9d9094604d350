#include "vinea/track/reconstruct_video.h"

#include <fmt/format.h>

#include "vinea/cli/command.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::filesystem::path video;
  invocation.AddArgument("VIDEO", video, "A video file or a directory of frames");
  invocation.Parse();

  const ReconstructSummary summary =
      WriteReconstruction(video, invocation.GetOutput().GetStagingPath(), invocation.Context());
  invocation.Commit();
  for (const std::string& warning : summary.warnings) invocation.Warn(warning);
  invocation.Print(fmt::format(
      "{} of {} frames posed, {} points, mean reprojection error {:.2f} px",
      summary.posed_frame_count, summary.frame_count, summary.point_count, summary.mean_error_px));
  return invocation.Finish(summary.read_errors);
}

const Registration kReconstruct(
    {.name = "reconstruct",
     .help = "Estimate the camera trajectory and sparse points, as a COLMAP model",
     .example = "row.mp4 -o model",
     .run = Run});

}  // namespace
}  // namespace vinea::cli
