#include "vinea/dataset/npz.h"

#include <zlib-ng.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <sstream>
#include <string>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/label_limits.h"

namespace vinea {
namespace {

// 500 masks of a 20-megapixel image.
constexpr size_t kMaxUnpackedBytes = 10'000'000'000;
// DEFLATE's maximum compression ratio.
constexpr size_t kMaxCompressionRatio = 1032;

size_t ReadUint16LittleEndian(std::string_view bytes, size_t offset) {
  return static_cast<uint8_t>(bytes[offset]) | size_t{static_cast<uint8_t>(bytes[offset + 1])}
                                                   << 8U;
}

// The bytes of a zip file's first entry. An image's masks unpack to some 60 MB, so they are
// streamed through zlib-ng, which is many times faster on them than libarchive's zlib.
class FirstZipEntryReader {
 public:
  explicit FirstZipEntryReader(std::filesystem::path file)
      : file_(std::move(file)), zip_(ReadFile(file_)) {
    constexpr size_t kHeaderBytes = 30;
    if (zip_.size() < kHeaderBytes || !zip_.starts_with("PK\3\4"))
      ThrowInputError("is not a .npz file");
    deflated_ = ReadUint16LittleEndian(zip_, 8) == Z_DEFLATED;
    const size_t start =
        std::min(kHeaderBytes + ReadUint16LittleEndian(zip_, 26) + ReadUint16LittleEndian(zip_, 28),
                 zip_.size());
    stream_.next_in = reinterpret_cast<const uint8_t*>(zip_.data() + start);
    stream_.avail_in = static_cast<uint32_t>(zip_.size() - start);
    if (zng_inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  FirstZipEntryReader(const FirstZipEntryReader&) = delete;
  FirstZipEntryReader& operator=(const FirstZipEntryReader&) = delete;
  ~FirstZipEntryReader() { zng_inflateEnd(&stream_); }

  void CheckUnpackedSize(size_t bytes) const {
    if (bytes > kMaxUnpackedBytes) ThrowInputError("unpacks past the limit of 10 GB");
    if (bytes > zip_.size() * (deflated_ ? kMaxCompressionRatio : 1))
      ThrowInputError("is corrupt or truncated");
  }

  void Read(std::span<char> bytes) {
    stream_.next_out = reinterpret_cast<uint8_t*>(bytes.data());
    stream_.avail_out = static_cast<uint32_t>(bytes.size());
    if (deflated_) {
      zng_inflate(&stream_, Z_SYNC_FLUSH);
    } else if (stream_.avail_in >= bytes.size()) {
      std::memcpy(bytes.data(), stream_.next_in, bytes.size());
      stream_.next_in += bytes.size();
      stream_.avail_in -= std::exchange(stream_.avail_out, 0);
    }
    if (stream_.avail_out != 0) ThrowInputError("is corrupt or truncated");
    checksum_ = zng_crc32_z(checksum_, reinterpret_cast<uint8_t*>(bytes.data()), bytes.size());
  }

  // Call after the last byte is read. The header has no checksum if the file was written as a
  // stream.
  void VerifyChecksum() const {
    const size_t expected_checksum =
        ReadUint16LittleEndian(zip_, 14) | ReadUint16LittleEndian(zip_, 16) << 16U;
    if (expected_checksum != 0 && expected_checksum != checksum_)
      ThrowInputError("is corrupt (CRC-32 mismatch)");
  }

  [[noreturn]] void ThrowInputError(std::string_view cause) const {
    throw InputError("{}: {}; replace it, or remove it to read the boxes alone", file_.string(),
                     cause);
  }

 private:
  std::filesystem::path file_;
  std::string zip_;
  bool deflated_ = false;
  zng_stream stream_{};
  uint32_t checksum_ = 0;
};

struct ArrayLayout {
  size_t mask_count = 0;
  bool fortran_order = false;
};

ArrayLayout ReadHeader(FirstZipEntryReader& entry, cv::Size size) {
  std::string header(10, '\0');
  entry.Read(header);
  if (!header.starts_with("\x93NUMPY\1")) entry.ThrowInputError("does not hold a NumPy array");
  header.resize(ReadUint16LittleEndian(header, 8));
  entry.Read(header);
  if (!header.contains("u1'") && !header.contains("b1'") && !header.contains("i1'"))
    entry.ThrowInputError("is not an array of bytes");

  std::istringstream shape(header.substr(header.find('(') + 1));
  cv::Size array_size;
  ArrayLayout layout{.fortran_order = header.contains("True")};
  char comma = 0;
  shape >> array_size.height >> comma >> array_size.width >> comma >> layout.mask_count;
  if (!shape || array_size != size || layout.mask_count > kMaxBoxesPerImage) {
    entry.ThrowInputError(
        fmt::format("is not an array of {}×{}×N, the image's size, with N up to {}", size.height,
                    size.width, kMaxBoxesPerImage));
  }
  entry.CheckUnpackedSize(layout.mask_count * size.width * size.height);
  return layout;
}

// Calls `on_change` with each index at which exactly one of the two rows is zero.
template <typename Visitor>
void ForEachChange(const std::string& previous_row, const std::string& current_row,
                   const Visitor& on_change) {
  constexpr size_t kBlockBytes = 256;
  for (size_t begin = 0; begin < current_row.size(); begin += kBlockBytes) {
    const size_t end = std::min(begin + kBlockBytes, current_row.size());
    if (std::memcmp(&previous_row[begin], &current_row[begin], end - begin) == 0) continue;
    for (size_t i = begin; i < end; ++i) {
      if ((previous_row[i] == 0) != (current_row[i] == 0)) on_change(i);
    }
  }
}

}  // namespace

std::vector<Mask> ReadNpzMasks(const std::filesystem::path& file, cv::Size size) {
  FirstZipEntryReader entry(file);
  const ArrayLayout layout = ReadHeader(entry, size);
  const size_t height = size.height;
  std::vector<Mask> masks;
  if (layout.mask_count == 0) return masks;
  std::vector<std::vector<uint32_t>> changes(layout.mask_count);
  auto add_change = [&, remaining_changes = kMaxOutlinePx](size_t mask,
                                                           size_t pixel_index) mutable {
    if (remaining_changes-- == 0)
      entry.ThrowInputError("its masks' outlines are past the limit of 10,000,000 px");
    changes[mask].push_back(static_cast<uint32_t>(pixel_index));
  };
  if (layout.fortran_order) {
    // Mask by mask in column-major order, which is the order of the runs.
    std::string column(height, '\0');
    for (size_t mask = 0; mask < layout.mask_count; ++mask) {
      bool is_foreground = false;
      for (size_t column_offset = 0; column_offset < height * size.width; column_offset += height) {
        entry.Read(column);
        for (size_t y = 0; y < height; ++y) {
          if (std::exchange(is_foreground, column[y] != 0) != (column[y] != 0))
            add_change(mask, column_offset + y);
        }
      }
    }
  } else {
    std::string previous_row(size.width * layout.mask_count, '\0');
    std::string row = previous_row;
    for (size_t y = 0; y <= height; ++y) {
      if (y < height) {
        entry.Read(row);
      } else {
        std::ranges::fill(row, '\0');
      }
      ForEachChange(previous_row, row, [&](size_t i) {
        add_change(i % layout.mask_count, i / layout.mask_count * height + y);
      });
      std::swap(previous_row, row);
    }
  }
  for (auto& pixel_indices : changes)
    masks.push_back(MakeMaskFromTransitions(std::move(pixel_indices), size));
  entry.VerifyChecksum();
  return masks;
}

}  // namespace vinea
