#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"

namespace vinea {

struct WriteOptions {
  // kCoco, kYolo, kVoc or kMot.
  LabelFormat format = LabelFormat::kCoco;
  // Write one file, cvat.zip, for CVAT to import.
  bool for_cvat = false;
};

// Writes the labels, with copies of their images, into the empty `output_directory`, which the
// caller syncs and publishes. The copies have no location metadata. Returns a warning for each kind
// of data that the format cannot represent.
[[nodiscard]] std::vector<std::string> WriteDataset(Dataset dataset,
                                                    const std::filesystem::path& output_directory,
                                                    const WriteOptions& options,
                                                    const Context& context = {});

}  // namespace vinea
