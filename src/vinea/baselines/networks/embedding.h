#pragma once

#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/model/model.h"

// The network that maps a crop of a bunch to an appearance embedding. It is stored as a Model,
// whose threshold is the minimum cosine similarity between two crops of one bunch.

namespace vinea {

inline constexpr int kEmbeddingSidePx = 48;
inline constexpr int kEmbeddingLength = 64;

[[nodiscard]] const Architecture& GetEmbeddingArchitecture();

// Loads the bundled model if `file` is empty. Throws InputError as LoadModel() does, and if `file`
// is a detector.
[[nodiscard]] Model LoadEmbedding(const std::filesystem::path& file = {});

// Crops along one track, in time order. Each is 8-bit BGR, and covers kEmbeddingContext times
// its box's width and height, so that training can jitter the box.
using TrackCrops = std::vector<cv::Mat>;
inline constexpr double kEmbeddingContext = 1.5;

struct EmbeddingJob {
  // The tracks of each video. Different tracks of one video are negative pairs.
  std::vector<std::vector<TrackCrops>> videos;
  // With 0 the weights stay random.
  int steps = 1500;
};

// Loads the training module on first use.
[[nodiscard]] Model TrainEmbedding(const EmbeddingJob& job, const Context& context);

extern "C" void VineaTrainEmbedding(const EmbeddingJob& job, const Context& context, Model& result);

}  // namespace vinea
