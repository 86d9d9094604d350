#pragma once

// LabelMe writes one JSON file for each image.

#include <filesystem>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// `path` if it is a LabelMe file. For a directory, its LabelMe files, or else those of its
// labels/ or annotations/.
[[nodiscard]] std::vector<std::filesystem::path> ListLabelMeFiles(
    const std::filesystem::path& path);

// Reads rectangles, polygons, circles and masks from the files that ListLabelMeFiles returns.
[[nodiscard]] Dataset ReadLabelMe(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace vinea
