#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/baselines/networks/embedding.h"

namespace vinea {

struct TrainEmbeddingOptions {
  // The detector that finds the tracks: a model file, "fast" or "accurate".
  std::string model = kDefaultModel;
  int steps = EmbeddingJob().steps;
  // Stored in the file.
  std::string licence;
};

struct TrainEmbeddingSummary {
  size_t track_count = 0;
  size_t crop_count = 0;
  std::string model_sha256;
  std::vector<std::string> read_errors;
};

// Trains DeepSORT's embedding on crops along the flow tracker's tracks in `videos`, with no labels,
// and writes embedding.safetensors into `directory`. Throws InputError if a video has under two
// tracks.
TrainEmbeddingSummary TrainEmbeddingOnVideos(const std::vector<std::filesystem::path>& videos,
                                             const TrainEmbeddingOptions& options,
                                             const std::filesystem::path& directory,
                                             const Context& context);

}  // namespace vinea
