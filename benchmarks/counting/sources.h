#pragma once

#include <cstdint>
#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea::benchmark {

enum class Split : uint8_t { kTuning, kTest };

// The real pixels of one split. No bundled model was trained on them, and no image is in both
// splits.
struct Sources {
  // BGRA, with the bunch's mask as alpha.
  std::vector<cv::Mat4b> bunches;
  // Square patches without an annotated bunch. Foliage is grouped by dataset.
  std::vector<std::vector<cv::Mat3b>> foliage;
  std::vector<cv::Mat3b> ground;
  // The images of each dataset whose boxes are complete enough to be ground truth.
  std::vector<std::vector<AnnotatedImage>> pan_datasets;
};

// `data_directory` holds wgisd/, vineyards/ and stills/. Only Split::kTest reads WGISD.
[[nodiscard]] Sources LoadSources(const std::filesystem::path& data_directory, Split split);

}  // namespace vinea::benchmark
