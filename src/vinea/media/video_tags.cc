#include "vinea/media/video_tags.h"

#include <charconv>
#include <cmath>
#include <ctime>

#include "vinea/media/container.h"

namespace vinea {
namespace {

const char* GetTag(const AVFormatContext& container, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(container.metadata, key, nullptr, 0);
  return entry != nullptr ? entry->value : "";
}

// ISO 6709 in decimal degrees, such as "+45.4642+009.1900+122.000/".
std::optional<GeoPosition> ParseIso6709(std::string_view text) {
  GeoPosition position;
  for (double* degrees : {&position.latitude, &position.longitude}) {
    if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
    const auto [end, error] = std::from_chars(text.begin() + 1, text.end(), *degrees);
    if (error != std::errc()) return std::nullopt;
    if (text.starts_with('-')) *degrees = -*degrees;
    text = {end, text.end()};
  }
  // A camera without a fix writes zeros.
  const bool is_valid = std::abs(position.latitude) <= 90 && std::abs(position.longitude) <= 180 &&
                        position != GeoPosition();
  return is_valid ? std::optional(position) : std::nullopt;
}

std::optional<std::chrono::year_month_day> ReadLocalDate(const AVFormatContext& container,
                                                         std::optional<GeoPosition> position) {
  std::tm time{};
  // Apple's tag is in local time. `creation_time` is in UTC, and needs a time zone: the solar time
  // at the position, or else this machine's.
  if (strptime(GetTag(container, "com.apple.quicktime.creationdate"), "%F", &time) == nullptr) {
    if (strptime(GetTag(container, "creation_time"), "%FT%T", &time) == nullptr) {
      return std::nullopt;
    }
    constexpr double kSecondsPerDegree = 240;
    const std::time_t seconds =
        timegm(&time) + (position ? std::lround(position->longitude * kSecondsPerDegree) : 0);
    (position ? gmtime_r : localtime_r)(&seconds, &time);
  }
  // A clock that was never set starts in 1904 or 1970.
  if (time.tm_year <= 70) return std::nullopt;
  return std::chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
}

}  // namespace

VideoTags ReadVideoTags(const std::filesystem::path& path) {
  const auto container = OpenContainer(path);
  // FFmpeg names Android's `xyz` and `loci` boxes "location".
  const std::optional<GeoPosition> position =
      ParseIso6709(GetTag(*container, "com.apple.quicktime.location.ISO6709")).or_else([&] {
        return ParseIso6709(GetTag(*container, "location"));
      });
  return {position, ReadLocalDate(*container, position)};
}

}  // namespace vinea
