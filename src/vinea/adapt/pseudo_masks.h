#pragma once

#include <filesystem>
#include <string>

#include "vinea/adapt/mask_refiners.h"

namespace vinea {

struct LabelMasksOptions {
  // A model file, "fast" or "accurate".
  std::string model = kDefaultModel;
  // An image directory or a video, for labels without image files; may be empty.
  std::filesystem::path images;
  RefineOptions refine;
};

struct LabelMasksSummary {
  Detections labels;
  std::string model_sha256;
};

// Writes annotations.json into `directory`, and for a video also its frames, under images/.
[[nodiscard]] LabelMasksSummary LabelMasks(const std::filesystem::path& dataset,
                                           const LabelMasksOptions& options,
                                           const std::filesystem::path& directory,
                                           const Context& context);

}  // namespace vinea
