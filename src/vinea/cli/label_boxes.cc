#include "vinea/adapt/label_boxes.h"

#include <fmt/format.h>

#include "vinea/cli/choices.h"
#include "vinea/cli/command.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::filesystem::path video;
  LabelBoxesOptions options;
  invocation.AddArgument("VIDEO", video, "A video file or a directory of frames");
  invocation.AddOption("--keyframes", options.keyframes,
                       "A MOT file of manual boxes on some frames; no detector runs");
  invocation.AddOption(
      "--skip", options.skip,
      fmt::format("Frames 1, 1+N, 1+2N and so on are keyframes; by default those with "
                  "boxes in --keyframes, or else N is {}",
                  LabelBoxesOptions::kDefaultSkip));
  AddGeometryOption(invocation, options.geometry);
  invocation.AddOption("--colmap", options.colmap,
                       "A COLMAP model of the video, for --geometry sfm");
  invocation.AddOption("--model", options.model, "A model file, or the name of a bundled model");
  invocation.AddOption(
      "--min-score", options.min_score,
      fmt::format("The minimum score of a keyframe's box; by default {} times the model's "
                  "threshold",
                  LabelBoxesOptions::kScoreThresholdFactor));
  invocation.AddOption("--images,!--no-images", options.images,
                       "Also save the frames as image files");
  invocation.Parse();

  const LabelBoxesSummary summary =
      LabelBoxes(video, options, invocation.GetOutput().GetStagingPath(), invocation.Context());
  if (options.keyframes) {
    invocation.Commit();
  } else {
    invocation.Commit({{"model_sha256", summary.model_sha256}});
  }
  for (const std::string& warning : summary.warnings) invocation.Warn(warning);
  invocation.Print(fmt::format("{} boxes in {} frames", summary.box_count, summary.frame_count));
  return invocation.Finish(summary.read_errors);
}

const Registration kLabelBoxes({.name = "label boxes",
                                .help = "Propagate the boxes of a video's keyframes to every frame",
                                .example = "row.mp4 --skip 5 -o labels",
                                .run = Run});

}  // namespace
}  // namespace vinea::cli
