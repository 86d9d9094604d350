#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/adapt/adapt_options.h"
#include "vinea/dataset/dataset.h"
#include "vinea/track/external_detections.h"

namespace vinea {

struct InputVideo {
  std::filesystem::path path;
  // Unique among the inputs.
  std::string stem;
  // Starts the file names of its labeled frames. It is empty if the video is the only input.
  std::string frame_prefix;
};

struct AdaptInputs {
  std::vector<InputVideo> videos;
  // Without labels.
  std::vector<AnnotatedImage> images;
  // Those of --use-boxes, with their classes.
  Dataset labeled;
  std::optional<BoxFile> manual_annotations;
  // AdaptOptions::source.
  std::optional<Dataset> source_set;
  // One for each input, and one for `source_set`.
  std::vector<TrainingSource> sources;
  // Changes with any input's path, size or modification time.
  std::string fingerprint;
};

// Classifies and validates the inputs, so that an invalid one fails before labeling starts. A
// directory is a video if its images are consecutive frames, and independent images otherwise.
[[nodiscard]] AdaptInputs ReadAdaptInputs(std::span<const std::filesystem::path> paths,
                                          const AdaptOptions& options);

}  // namespace vinea
