#pragma once

// Parsers for image headers. OpenCV cannot return a size without decoding, and a small file can
// decode to gigabytes.

#include <optional>
#include <string_view>

#include "vinea/media/image_file.h"

namespace vinea {

[[nodiscard]] bool IsJpeg(std::string_view bytes);

// Of a JPEG or a PNG file.
[[nodiscard]] std::optional<ImageHeader> ParseImageHeader(std::string_view bytes);

// Of a TIFF, WebP, BMP or GIF file, before the orientation is applied.
[[nodiscard]] std::optional<cv::Size> ParseStoredSize(std::string_view bytes);

// From 1 to 8.
[[nodiscard]] int ParseExifOrientation(std::string_view exif);

}  // namespace vinea
