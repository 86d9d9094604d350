#include "vinea/media/location_metadata.h"

extern "C" {
#include <libavutil/crc.h>
}

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <exception>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"

namespace vinea {
namespace {

using namespace std::string_view_literals;
using Bytes = std::span<char>;

constexpr auto kExifPrefix = "Exif\0\0"sv;

class CorruptMetadataError : public std::exception {};

// The range is clipped to `bytes`.
Bytes GetRange(Bytes bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  offset = std::min(offset, bytes.size());
  return bytes.subspan(offset, std::min(size, bytes.size() - offset));
}

std::string_view AsText(Bytes bytes) { return {bytes.data(), bytes.size()}; }

uint64_t ReadInteger(Bytes field, std::endian order = std::endian::big) {
  uint64_t value = 0;
  for (size_t i = 0; i < field.size(); ++i) {
    value = value << 8U |
            static_cast<uint8_t>(field[order == std::endian::big ? i : field.size() - 1 - i]);
  }
  return value;
}

void WriteInteger(Bytes field, uint64_t value, std::endian order = std::endian::big) {
  for (size_t i = 0; i < field.size(); ++i, value >>= 8U) {
    field[order == std::endian::big ? field.size() - 1 - i : i] = static_cast<char>(value);
  }
}

// Edits TIFF, BigTIFF or EXIF data in place, so that all remaining offsets stay valid.
class TiffStripper {
 public:
  explicit TiffStripper(Bytes tiff)
      : tiff_(tiff),
        order_(AsText(tiff).starts_with("II") ? std::endian::little : std::endian::big),
        word_size_(ReadInteger(GetRange(tiff, 2, 2), order_) == 43 ? 8 : 4),
        byte_budget_(4 * tiff.size()) {}

  void StripLocation() && {
    pending_.emplace_back(ReadInteger(GetRange(tiff_, word_size_, word_size_), order_), false);
    std::set<uint64_t> visited;
    for (size_t i = 0; i < pending_.size(); ++i) {  // The loop appends to `pending_`.
      const auto [offset, is_gps] = pending_[i];
      if (offset >= 2 * word_size_ && visited.insert(offset).second) StripDirectory(offset, is_gps);
    }
  }

 private:
  static constexpr uint64_t kGpsTag = 34853;
  // SubIFDs and the EXIF directory.
  static constexpr std::array<uint64_t, 2> kDirectoryTags = {330, 34665};
  // XMP, IPTC, Photoshop resources, the maker note, C2PA, and GeoTIFF's six tags.
  static constexpr std::array<uint64_t, 11> kLocationTags = {
      700, 33723, 34377, 37500, 52545, 33550, 33922, 34264, 34735, 34736, 34737};
  static constexpr std::array<uint64_t, 19> kTypeSizes = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4,
                                                          8, 4, 8, 4, 0, 0, 8, 8, 8};

  // Overlapping ranges in a corrupt file would otherwise take quadratic time.
  Bytes ChargeBudget(Bytes range) {
    if (range.size() > byte_budget_) throw CorruptMetadataError();
    byte_budget_ -= range.size();
    return range;
  }

  // An entry is a tag, a type, a count, and the value or its offset.
  Bytes GetValue(Bytes entry, uint64_t item_size) {
    const uint64_t count = ReadInteger(entry.subspan(4, word_size_), order_);
    const uint64_t size = item_size * std::min(count, tiff_.size());
    const Bytes field = entry.last(word_size_);
    if (size <= word_size_) return field.first(size);
    const uint64_t offset = ReadInteger(field, order_);
    return offset < 2 * word_size_ ? Bytes() : ChargeBudget(GetRange(tiff_, offset, size));
  }

  void StripDirectory(uint64_t offset, bool is_gps) {
    const size_t entry_size = 4 + 2 * word_size_;
    const Bytes count_field = GetRange(tiff_, offset, word_size_ == 8 ? 8 : 2);
    const uint64_t count = std::min(ReadInteger(count_field, order_), tiff_.size());
    const Bytes table = ChargeBudget(
        GetRange(GetRange(tiff_, offset), count_field.size(), count * entry_size + word_size_));
    std::string kept;
    for (uint64_t i = 0; i < count && (i + 1) * entry_size <= table.size(); ++i) {
      const Bytes entry = table.subspan(i * entry_size, entry_size);
      const uint64_t tag = ReadInteger(entry.first(2), order_);
      const uint64_t type = ReadInteger(entry.subspan(2, 2), order_);
      const uint64_t item_size = type < kTypeSizes.size() ? kTypeSizes[type] : 0;
      if (is_gps || std::ranges::contains(kLocationTags, tag)) {
        std::ranges::fill(GetValue(entry, item_size), '\0');
        continue;
      }
      if (tag == kGpsTag || std::ranges::contains(kDirectoryTags, tag)) {
        for (Bytes rest = GetValue(entry, item_size); !rest.empty();
             rest = GetRange(rest, item_size)) {
          pending_.emplace_back(ReadInteger(GetRange(rest, 0, item_size), order_), tag == kGpsTag);
        }
      }
      if (tag != kGpsTag) kept += AsText(entry);
    }
    if (kept.size() != count * entry_size)
      WriteInteger(count_field, kept.size() / entry_size, order_);
    if (const Bytes next_directory = GetRange(table, count * entry_size); !is_gps) {
      pending_.emplace_back(ReadInteger(next_directory, order_), false);
      kept += AsText(next_directory);
    }
    kept.resize(table.size());
    std::ranges::copy(kept, table.begin());
  }

  Bytes tiff_;
  std::endian order_;
  size_t word_size_;
  uint64_t byte_budget_;
  // The offset of each directory, and whether it is a GPS directory.
  std::vector<std::pair<uint64_t, bool>> pending_;
};

void StripExif(Bytes exif) {
  if (AsText(exif).starts_with(kExifPrefix)) exif = exif.subspan(kExifPrefix.size());
  TiffStripper(exif).StripLocation();
}

// ITU T.81, annex B. Of the application segments only JFIF, EXIF, ICC and Adobe's color transform
// are kept. Data after the end marker, such as a motion photo's video, is dropped.
std::string StripJpeg(Bytes jpeg) {
  const std::string_view text = AsText(jpeg);
  std::string output;
  size_t copied_size = 0;
  for (size_t offset = 2; (offset = text.find('\xFF', offset)) < text.size() - 1;) {
    const auto marker = static_cast<uint8_t>(text[offset + 1]);
    if (marker == 0xD9) return output += text.substr(copied_size, offset + 2 - copied_size);
    // Byte stuffing, padding and restart markers have no length.
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) {
      ++offset;
      continue;
    }
    const Bytes segment = GetRange(jpeg, offset, 2 + ReadInteger(GetRange(jpeg, offset + 2, 2)));
    const Bytes payload = GetRange(segment, 4);
    if (marker == 0xE1 && AsText(payload).starts_with(kExifPrefix)) {
      StripExif(payload);
    } else if (marker > 0xE0 && marker <= 0xEF && marker != 0xEE &&
               !AsText(payload).starts_with("ICC_PROFILE")) {
      output += text.substr(copied_size, offset - copied_size);
      copied_size = offset + segment.size();
    }
    offset += segment.size();
  }
  return output += text.substr(copied_size);
}

// A chunk is a length, a type, data and a CRC. Text chunks hold XMP and hexadecimal copies of EXIF.
std::string StripPng(Bytes png) {
  constexpr std::array kDroppedTypes = {"tEXt"sv, "zTXt"sv, "iTXt"sv, "exIf"sv, "zxIf"sv, "caBX"sv};
  std::string output(AsText(GetRange(png, 0, 8)));
  for (Bytes rest = GetRange(png, 8); rest.size() >= 12;) {
    const Bytes chunk = GetRange(rest, 0, 12 + ReadInteger(rest.first(4)));
    const std::string_view type = AsText(chunk.subspan(4, 4));
    if (type == "eXIf") {
      StripExif(chunk.subspan(8, chunk.size() - 12));
      WriteInteger(chunk.last(4),
                   ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX,
                           reinterpret_cast<const uint8_t*>(&chunk[4]), chunk.size() - 8));
    }
    if (!std::ranges::contains(kDroppedTypes, type)) output += AsText(chunk);
    if (type == "IEND") break;
    rest = rest.subspan(chunk.size());
  }
  return output;
}

// RFC 9649. A chunk is a type, a length and data that is padded to an even size.
std::string StripWebp(Bytes webp) {
  constexpr uint64_t kXmpFlag = 4;
  std::string output(AsText(GetRange(webp, 0, 12)));
  webp = GetRange(webp, 0, 8 + ReadInteger(GetRange(webp, 4, 4), std::endian::little));
  for (Bytes rest = GetRange(webp, 12); rest.size() >= 8;) {
    const uint64_t size = ReadInteger(rest.subspan(4, 4), std::endian::little);
    const Bytes chunk = GetRange(rest, 0, 8 + size + size % 2);
    const std::string_view type = AsText(chunk.first(4));
    if (type == "EXIF") StripExif(chunk.subspan(8));
    if (const Bytes flags = GetRange(chunk, 8, 1); type == "VP8X") {
      WriteInteger(flags, ReadInteger(flags) & ~kXmpFlag);
    }
    if (type != "XMP " && type != "C2PA") output += AsText(chunk);
    rest = rest.subspan(chunk.size());
  }
  WriteInteger(GetRange(output, 4, 4), output.size() - 8, std::endian::little);
  return output;
}

// GIF stores XMP as plain text, and has no EXIF.
void StripGif(Bytes gif) {
  const std::string_view text = AsText(gif);
  constexpr auto kXmpIdentifier = "\x0BXMP DataXMP"sv;
  if (const size_t start = text.find(kXmpIdentifier); start != std::string_view::npos) {
    const size_t packet = start + kXmpIdentifier.size();
    std::ranges::fill(GetRange(gif, packet, text.find("\x01\xFF", packet) - packet), ' ');
  }
}

// A box of ISO/IEC 14496-12.
struct IsoBox {
  Bytes type;
  Bytes payload;
};

// Returns the big-endian integer in the first `size` bytes, and advances `bytes` past it.
uint64_t ConsumeInteger(Bytes& bytes, size_t size) {
  if (size > bytes.size()) throw CorruptMetadataError();
  return ReadInteger(std::exchange(bytes, bytes.subspan(size)).first(size));
}

std::vector<IsoBox> ListBoxes(Bytes bytes) {
  std::vector<IsoBox> boxes;
  while (bytes.size() >= 8) {
    uint64_t size = ReadInteger(bytes.first(4));
    const size_t header_size = size == 1 ? 16 : 8;
    if (size == 1) size = ReadInteger(GetRange(bytes, 8, 8));
    if (size < header_size) size = bytes.size();
    boxes.push_back({bytes.subspan(4, 4), GetRange(GetRange(bytes, 0, size), header_size)});
    bytes = GetRange(bytes, size);
  }
  return boxes;
}

Bytes FindBoxPayload(Bytes bytes, std::string_view type) {
  for (const IsoBox& box : ListBoxes(bytes)) {
    if (AsText(box.type) == type) return box.payload;
  }
  return {};
}

void EraseBox(const IsoBox& box) {
  std::ranges::copy("free"sv, box.type.begin());
  std::ranges::fill(box.payload, '\0');
}

// The type of each item by its id, from the payload of an `iinf` box.
std::map<uint64_t, std::string_view> ReadItemTypes(Bytes item_info) {
  std::map<uint64_t, std::string_view> types;
  const bool has_short_count = ReadInteger(GetRange(item_info, 0, 1)) == 0;
  for (IsoBox entry : ListBoxes(GetRange(item_info, has_short_count ? 6 : 8))) {
    const uint64_t version = ConsumeInteger(entry.payload, 4) >> 24U;
    const uint64_t id = ConsumeInteger(entry.payload, version < 3 ? 2 : 4);
    types[id] = version < 2 ? "mime" : AsText(GetRange(entry.payload, 2, 4));
  }
  return types;
}

// An `Exif` item begins with the offset of its TIFF header. A `mime` item is XMP.
void StripHeifItem(std::string_view type, const std::vector<Bytes>& extents, size_t max_size) {
  std::string item;
  for (const Bytes extent : extents) {
    item += AsText(extent);
    if (item.size() > max_size) throw CorruptMetadataError();
  }
  if (type == "Exif") {
    StripExif(GetRange(item, 4 + ReadInteger(GetRange(item, 0, 4))));
  } else {
    const size_t size = item.size();
    item = R"(<x:xmpmeta xmlns:x="adobe:ns:meta/"/>)";
    item.resize(size, ' ');
  }
  for (size_t offset = 0; const Bytes extent : extents) {
    offset += item.copy(extent.data(), extent.size(), offset);
  }
}

// HEIC and AVIF (ISO/IEC 23008-12). The file is edited in place, as `iloc` holds file offsets.
void StripHeif(Bytes heif) {
  constexpr std::array kImageBoxes = {"ftyp"sv, "meta"sv, "mdat"sv, "moov"sv};
  for (const IsoBox& box : ListBoxes(heif)) {
    if (!std::ranges::contains(kImageBoxes, AsText(box.type))) EraseBox(box);
  }
  for (const IsoBox& box : ListBoxes(FindBoxPayload(heif, "moov"))) {
    if (AsText(box.type) == "udta" || AsText(box.type) == "meta") EraseBox(box);
  }
  const Bytes meta = GetRange(FindBoxPayload(heif, "meta"), 4);
  const Bytes item_data = FindBoxPayload(meta, "idat");
  auto types = ReadItemTypes(FindBoxPayload(meta, "iinf"));
  Bytes locations = FindBoxPayload(meta, "iloc");
  if (locations.empty()) return;
  const uint64_t version = ConsumeInteger(locations, 4) >> 24U;
  // Four bits each: the sizes of an extent's offset and length, the base offset and an index.
  const uint64_t field_sizes = ConsumeInteger(locations, 2);
  const size_t id_size = version < 2 ? 2 : 4;
  for (uint64_t count = ConsumeInteger(locations, id_size); count > 0; --count) {
    const std::string_view type = types[ConsumeInteger(locations, id_size)];
    const bool is_in_item_data = version > 0 && (ConsumeInteger(locations, 2) & 15U) == 1;
    ConsumeInteger(locations, 2);  // The data reference index.
    const uint64_t base_offset = ConsumeInteger(locations, field_sizes >> 4U & 15U);
    std::vector<Bytes> extents(ConsumeInteger(locations, 2));
    if (extents.size() > locations.size() + 1) throw CorruptMetadataError();
    for (Bytes& extent : extents) {
      if (version > 0) ConsumeInteger(locations, field_sizes & 15U);
      const uint64_t offset = base_offset + ConsumeInteger(locations, field_sizes >> 12U);
      const uint64_t size = ConsumeInteger(locations, field_sizes >> 8U & 15U);
      extent = GetRange(is_in_item_data ? item_data : heif, offset, size > 0 ? size : UINT64_MAX);
    }
    if (type == "Exif" || type == "mime") StripHeifItem(type, extents, heif.size());
  }
}

}  // namespace

std::string StripLocationMetadata(std::string bytes, const std::filesystem::path& path) {
  try {
    if (bytes.starts_with("\xFF\xD8")) return StripJpeg(bytes);
    if (bytes.starts_with("\x89PNG")) return StripPng(bytes);
    if (bytes.starts_with("RIFF") && AsText(GetRange(bytes, 8, 4)) == "WEBP") {
      return StripWebp(bytes);
    }
    if (bytes.starts_with("II") || bytes.starts_with("MM")) {
      StripExif(bytes);
    } else if (bytes.starts_with("GIF8")) {
      StripGif(bytes);
    } else if (AsText(GetRange(bytes, 4, 4)) == "ftyp") {
      StripHeif(bytes);
    }
  } catch (const CorruptMetadataError&) {
    throw InputError(
        "{}: the metadata is corrupt, so its location cannot be removed. Save the image again.",
        path.string());
  }
  return bytes;
}

std::string ReadImageWithoutLocation(const std::filesystem::path& path) {
  return StripLocationMetadata(ReadFile(path), path);
}

}  // namespace vinea
