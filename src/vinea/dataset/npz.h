#pragma once

#include <filesystem>
#include <vector>

#include "vinea/core/mask.h"

namespace vinea {

// WGISD's masks: the first array of a NumPy .npz file, H×W×N bytes, for an image of `size`.
[[nodiscard]] std::vector<Mask> ReadNpzMasks(const std::filesystem::path& file, cv::Size size);

}  // namespace vinea
