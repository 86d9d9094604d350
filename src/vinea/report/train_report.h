#pragma once

#include <filesystem>

#include "vinea/train/train_model.h"

namespace vinea {

// Writes model.safetensors, which sets the model's hash, metrics.csv and report.html.
void WriteTrainingResult(TrainModelResult& result, const std::filesystem::path& output_directory);

}  // namespace vinea
