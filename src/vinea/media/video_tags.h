#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

namespace vinea {

// WGS 84, in degrees north and east.
struct GeoPosition {
  double latitude = 0;
  double longitude = 0;
  bool operator==(const GeoPosition&) const = default;
};

struct VideoTags {
  std::optional<GeoPosition> position;
  // The local date of the recording.
  std::optional<std::chrono::year_month_day> date;
};

// Reads the container's metadata, as iPhones and Android phones write it. Throws InputError if
// `path` is not a video.
[[nodiscard]] VideoTags ReadVideoTags(const std::filesystem::path& path);

}  // namespace vinea
