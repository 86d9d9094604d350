#include <fmt/format.h>

#include "vinea/baselines/train_embedding.h"
#include "vinea/cli/command.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::vector<std::filesystem::path> videos;
  TrainEmbeddingOptions options;
  invocation.AddArgument("VIDEO", videos,
                         "Video files or directories of frames; no labels are read");
  invocation.AddOption("--model", options.model,
                       "The detector: a model file, or a bundled model's name");
  invocation.AddOption("--steps", options.steps, "The number of optimizer steps");
  invocation.AddOption("--licence", options.licence,
                       "The license of the weights, stored in the file");
  invocation.Parse();

  const TrainEmbeddingSummary summary = TrainEmbeddingOnVideos(
      videos, options, invocation.GetOutput().GetStagingPath(), invocation.Context());
  invocation.Commit({{"model_sha256", summary.model_sha256}});
  invocation.Print(
      fmt::format("Trained on {} crops along {} tracks", summary.crop_count, summary.track_count));
  return invocation.Finish(summary.read_errors);
}

const Registration kTrainEmbedding(
    {.name = "train-embedding",
     .help = "Train the embedding of `count --tracker deepsort` on videos",
     .example = "row1.mp4 row2.mp4 -o embedding",
     .run = Run});

}  // namespace
}  // namespace vinea::cli
