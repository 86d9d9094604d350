#include "vinea/media/image_header.h"

#include <algorithm>
#include <cstdlib>

#include "vinea/media/orientation.h"

namespace vinea {
namespace {

using namespace std::string_view_literals;

constexpr auto kPngSignature = "\x89PNG\r\n\x1A\n"sv;
constexpr auto kExifPrefix = "Exif\0\0"sv;

// The range is clipped to `bytes`.
std::string_view GetSlice(std::string_view bytes, uint64_t offset, uint64_t length) {
  return bytes.substr(std::min(offset, bytes.size()), length);
}

uint64_t ReadBigEndian(std::string_view bytes, uint64_t offset, size_t length) {
  uint64_t value = 0;
  for (const char byte : GetSlice(bytes, offset, length))
    value = value << 8U | static_cast<uint8_t>(byte);
  return value;
}

uint64_t ReadLittleEndian(std::string_view bytes, uint64_t offset, size_t length) {
  const std::string_view slice = GetSlice(bytes, offset, length);
  return ReadBigEndian(std::string(slice.rbegin(), slice.rend()), 0, length);
}

cv::Size MakeSaturatedSize(uint64_t width, uint64_t height) {
  return {cv::saturate_cast<int>(width), cv::saturate_cast<int>(height)};
}

bool IsTiff(std::string_view bytes) { return bytes.starts_with("II") || bytes.starts_with("MM"); }

// A tag of the first directory of TIFF, BigTIFF or EXIF; 0 if it is absent. An entry is a tag, a
// type, a count and a value.
uint64_t ReadTiffTag(std::string_view bytes, uint64_t tag) {
  constexpr uint64_t kBigTiff = 43;
  constexpr uint64_t kShort = 3;
  constexpr uint64_t kLong = 4;
  const auto read_integer = bytes.starts_with("II") ? ReadLittleEndian : ReadBigEndian;
  const bool is_big_tiff = read_integer(bytes, 2, 2) == kBigTiff;
  const size_t word_size = is_big_tiff ? 8 : 4;
  const size_t count_bytes = is_big_tiff ? 8 : 2;
  const std::string_view directory =
      GetSlice(bytes, read_integer(bytes, word_size, word_size), bytes.size());
  uint64_t remaining_count = read_integer(directory, 0, count_bytes);
  for (size_t offset = count_bytes; remaining_count > 0 && offset < directory.size();
       --remaining_count, offset += 4 + 2 * word_size) {
    if (read_integer(directory, offset, 2) != tag) continue;
    const uint64_t type = read_integer(directory, offset + 2, 2);
    return read_integer(directory, offset + 4 + word_size,
                        type == kShort  ? 2
                        : type == kLong ? 4
                                        : word_size);
  }
  return 0;
}

ImageHeader MakeHeader(cv::Size stored, std::string_view exif) {
  const int orientation = ParseExifOrientation(exif);
  return {OrientSize(stored, orientation), orientation};
}

// The segments are those of ITU T.81, annex B.
std::optional<ImageHeader> ParseJpegHeader(std::string_view bytes) {
  std::string_view exif;
  for (size_t offset = 2; offset + 9 <= bytes.size();) {
    const auto marker = static_cast<uint8_t>(bytes[offset + 1]);
    if (bytes[offset] != '\xFF' || marker == 0xFF || marker <= 1 || (marker & 0xF8U) == 0xD0) {
      // Padding, or a marker without a length, which the decoder skips too.
      ++offset;
      continue;
    }
    const size_t length = ReadBigEndian(bytes, offset + 2, 2);
    if (marker >= 0xC0 && marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      return MakeHeader(MakeSaturatedSize(ReadBigEndian(bytes, offset + 7, 2),
                                          ReadBigEndian(bytes, offset + 5, 2)),
                        exif);
    }
    if (marker == 0xE1 && exif.empty() && bytes.substr(offset + 4).starts_with(kExifPrefix)) {
      exif = bytes.substr(offset + 4, length - 2);
    }
    offset += 2 + length;
  }
  return std::nullopt;
}

// A chunk is its length, its name, its data and a checksum. The first one holds the size.
std::optional<ImageHeader> ParsePngHeader(std::string_view bytes) {
  if (bytes.size() < 24) return std::nullopt;
  std::string_view exif;
  for (size_t offset = kPngSignature.size(); offset + 12 <= bytes.size();) {
    const size_t length = ReadBigEndian(bytes, offset, 4);
    if (bytes.substr(offset + 4, 4) == "eXIf") exif = bytes.substr(offset + 8, length);
    offset += 12 + length;
  }
  return MakeHeader(MakeSaturatedSize(ReadBigEndian(bytes, 16, 4), ReadBigEndian(bytes, 20, 4)),
                    exif);
}

// The three kinds of first chunk in RFC 9649: extended, lossless and lossy.
cv::Size ParseWebpSize(std::string_view bytes) {
  constexpr uint64_t kDimensionMask = 0x3FFF;
  const std::string_view chunk = GetSlice(bytes, 12, 4);
  if (chunk == "VP8X")
    return MakeSaturatedSize(ReadLittleEndian(bytes, 24, 3) + 1,
                             ReadLittleEndian(bytes, 27, 3) + 1);
  if (chunk == "VP8L") {
    const uint64_t dimensions = ReadLittleEndian(bytes, 21, 4);
    return MakeSaturatedSize((dimensions & kDimensionMask) + 1,
                             (dimensions >> 14U & kDimensionMask) + 1);
  }
  return MakeSaturatedSize(ReadLittleEndian(bytes, 26, 2) & kDimensionMask,
                           ReadLittleEndian(bytes, 28, 2) & kDimensionMask);
}

cv::Size ParseBmpSize(std::string_view bytes) {
  // The oldest header has 16-bit dimensions. In the others, a negative height means top row first.
  if (ReadLittleEndian(bytes, 14, 4) == 12) {
    return MakeSaturatedSize(ReadLittleEndian(bytes, 18, 2), ReadLittleEndian(bytes, 20, 2));
  }
  const int64_t height = static_cast<int32_t>(ReadLittleEndian(bytes, 22, 4));
  return MakeSaturatedSize(ReadLittleEndian(bytes, 18, 4), std::abs(height));
}

}  // namespace

bool IsJpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8"); }

std::optional<ImageHeader> ParseImageHeader(std::string_view bytes) {
  if (IsJpeg(bytes)) return ParseJpegHeader(bytes);
  if (bytes.starts_with(kPngSignature)) return ParsePngHeader(bytes);
  return std::nullopt;
}

std::optional<cv::Size> ParseStoredSize(std::string_view bytes) {
  constexpr uint64_t kWidthTag = 256;
  constexpr uint64_t kHeightTag = 257;
  if (IsTiff(bytes))
    return MakeSaturatedSize(ReadTiffTag(bytes, kWidthTag), ReadTiffTag(bytes, kHeightTag));
  if (bytes.starts_with("RIFF") && GetSlice(bytes, 8, 4) == "WEBP") return ParseWebpSize(bytes);
  if (bytes.starts_with("BM")) return ParseBmpSize(bytes);
  if (bytes.starts_with("GIF8"))
    return MakeSaturatedSize(ReadLittleEndian(bytes, 6, 2), ReadLittleEndian(bytes, 8, 2));
  return std::nullopt;
}

int ParseExifOrientation(std::string_view exif) {
  constexpr uint64_t kOrientationTag = 274;
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  const uint64_t value = IsTiff(exif) ? ReadTiffTag(exif, kOrientationTag) : 1;
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace vinea
