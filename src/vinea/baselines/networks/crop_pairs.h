#pragma once

#include <cstdint>
#include <vector>

#include "vinea/baselines/networks/embedding.h"
#include "vinea/train/augmentation.h"

namespace vinea {

// One step's batch for the embedding: a crop of each of `pair_count` tracks, then a second crop of
// each from a nearby frame. It depends only on `seed` and `step`. Every video needs two tracks,
// each with two crops.
[[nodiscard]] std::vector<TrainingSample> SampleCropPairs(const EmbeddingJob& job,
                                                          size_t pair_count, uint64_t seed,
                                                          int step);

}  // namespace vinea
