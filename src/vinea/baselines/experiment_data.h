#pragma once

#include <filesystem>
#include <vector>

#include "vinea/core/artifact_cache.h"
#include "vinea/core/progress.h"

namespace vinea {

// A rendered vineyard, with ground-truth masks.
struct RenderedTarget {
  // Three rows of one variety, under one light.
  std::filesystem::path video;
  std::filesystem::path images;
  std::filesystem::path test;
};

// The inputs of the experiments. Each path is a dataset, unless its name ends in `video`.
struct ExperimentData {
  std::filesystem::path source;
  std::filesystem::path source_test;
  std::filesystem::path source_masked_test;
  // Of one target vineyard. Only the second has labels.
  std::filesystem::path training_video;
  std::filesystem::path test_video;
  std::filesystem::path test_tracks;
  std::vector<std::filesystem::path> target_images;
  // With masks, of which training sees only the boxes.
  std::filesystem::path boxed;
  std::filesystem::path boxed_test;
  RenderedTarget rendered;
};

// `directory` has the layout of docs/baselines.md. Throws InputError naming a missing path.
[[nodiscard]] ExperimentData FindExperimentData(const std::filesystem::path& directory,
                                                const ArtifactCache& cache, const Context& context);

// Renders a few small images for every field of ExperimentData.
[[nodiscard]] ExperimentData RenderExperimentData(const ArtifactCache& cache,
                                                  const Context& context);

}  // namespace vinea
