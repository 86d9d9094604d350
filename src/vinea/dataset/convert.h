#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/dataset/dataset_writer.h"

namespace vinea {

struct ConvertOptions {
  WriteOptions write;
  // If false, only boxes are written.
  bool masks = true;
  // Only this split, if the dataset has several; empty for all.
  std::string split;
  // An image directory or a video, for labels without image files; may be empty.
  std::filesystem::path images;
};

struct ConvertSummary {
  int64_t images = 0;
  int64_t annotations = 0;
  std::vector<std::string> warnings;
  // One message for each part of the video that could not be read.
  std::vector<std::string> read_errors;
};

// Writes the dataset at `input` into the empty `output_directory`, in `options.write.format`.
[[nodiscard]] ConvertSummary ConvertDataset(const std::filesystem::path& input,
                                            const std::filesystem::path& output_directory,
                                            const ConvertOptions& options, const Context& context);

}  // namespace vinea
