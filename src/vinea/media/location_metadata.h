#pragma once

#include <filesystem>
#include <string>

namespace vinea {

// Returns an image file's `bytes` without the metadata that can hold a location: EXIF GPS tags and
// maker notes, XMP, IPTC, GeoTIFF tags and appended videos. The encoded pixels, the color profile
// and the other EXIF tags, including the orientation, are unchanged.
// Throws InputError, naming `path`, if the metadata is too corrupt to be removed.
[[nodiscard]] std::string StripLocationMetadata(std::string bytes,
                                                const std::filesystem::path& path);

// Every copy of a user's image is read through this function.
[[nodiscard]] std::string ReadImageWithoutLocation(const std::filesystem::path& path);

}  // namespace vinea
