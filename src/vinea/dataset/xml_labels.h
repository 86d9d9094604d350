#pragma once

// The two formats of labels in XML: Pascal VOC's and CVAT's own.

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// The VOC files in `directory` or within its Annotations/.
[[nodiscard]] std::vector<std::filesystem::path> ListVocFiles(
    const std::filesystem::path& directory);

// Objects marked `difficult` become crowd regions.
[[nodiscard]] Dataset ReadVoc(const std::filesystem::path& directory, const ReadOptions& options);

// One image's VOC file.
[[nodiscard]] std::string FormatVocLabels(const AnnotatedImage& image,
                                          const std::vector<std::string>& classes);

// The annotations.xml of "CVAT for images" and "CVAT for video": boxes, polygons, ellipses
// and masks, of a job, a task or a project.
[[nodiscard]] Dataset ReadCvatXml(const std::filesystem::path& file, const ReadOptions& options);

}  // namespace vinea
