#pragma once

#include <filesystem>

#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// The `format_version` in the `info` of the COCO files that vinea writes.
inline constexpr int kCocoFormatVersion = 1;

// A dataset or a results list.
[[nodiscard]] Dataset ReadCoco(const std::filesystem::path& file, const ReadOptions& options);

// Writes only the labels, as one COCO file. Images keep their ids unless there are duplicates.
void WriteCoco(const Dataset& dataset, const std::filesystem::path& file);

}  // namespace vinea
