#pragma once

#include <filesystem>

#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// Images with a label file each, beside them or under labels/; or label files alone.
[[nodiscard]] bool IsYoloDirectory(const std::filesystem::path& directory);
[[nodiscard]] Dataset ReadYoloDirectory(const std::filesystem::path& directory,
                                        const ReadOptions& options);

// Ultralytics' data.yaml.
[[nodiscard]] Dataset ReadYoloYaml(const std::filesystem::path& file, const ReadOptions& options);

// A list of images: Darknet's, with a path on each line, or WGISD's, with the stem of an image in
// data/, beside which a .npz file may hold masks.
[[nodiscard]] Dataset ReadYoloList(const std::filesystem::path& file, const ReadOptions& options);

}  // namespace vinea
