#pragma once

#include <filesystem>

#include "vinea/dataset/coco.h"
#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// Whether `path` holds labels in a format that ReadDataset supports, rather than unlabeled images
// or a video.
[[nodiscard]] bool IsDataset(const std::filesystem::path& path);

// Detects the format. Throws InputError with the file, line and cause.
[[nodiscard]] Dataset ReadDataset(const std::filesystem::path& path,
                                  const ReadOptions& options = {});

}  // namespace vinea
