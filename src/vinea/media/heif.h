#pragma once

#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <string_view>

#include "vinea/media/image_file.h"

namespace vinea {

// HEIC and AVIF images, which phones store as a grid of tiles. Only image_file.cc calls these.

[[nodiscard]] bool IsHeif(std::string_view bytes);
[[nodiscard]] ImageHeader ReadHeifHeader(const std::filesystem::path& path);
// As stored, in 8-bit BGR.
[[nodiscard]] cv::Mat ReadHeif(const std::filesystem::path& path);

}  // namespace vinea
