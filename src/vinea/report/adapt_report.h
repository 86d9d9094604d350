#pragma once

#include <filesystem>

#include "vinea/adapt/adapt_model.h"

namespace vinea {

// Writes `labels` as the COCO file `path`, and copies their image files to images/ beside it.
void WriteLabelsWithImages(const Dataset& labels, const std::filesystem::path& path);

// Writes model.safetensors, which sets the model's hash, labels/, count/, summary.json and
// report.html.
void WriteAdaptResult(AdaptResult& result, const std::filesystem::path& output_directory);

}  // namespace vinea
