#include "vinea/media/image_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <opencv2/imgcodecs.hpp>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/natural_order.h"
#include "vinea/media/heif.h"
#include "vinea/media/image_header.h"
#include "vinea/media/orientation.h"
#include "vinea/media/pixel_limits.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr std::array kImageExtensions{".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif",
                                      ".hif", ".avif", ".webp", ".tif", ".tiff", ".bmp"};

void CheckSize(const fs::path& path, cv::Size size) {
  if (int64_t{size.width} * size.height > kMaxImagePixels) {
    throw InputError("{}: {}x{} pixels are past the limit of {} megapixels. Scale the image down.",
                     path.string(), size.width, size.height, kMaxImagePixels / 1'000'000);
  }
}

[[noreturn]] void ThrowUnreadableImageError(const fs::path& path, bool is_corrupt) {
  throw InputError("{}: {}", path.string(),
                   is_corrupt ? "the image is corrupt or truncated. Copy it again."
                              : "not a readable image. Save it as JPEG or PNG.");
}

// Returns nullopt for a format whose orientation requires decoding. Throws InputError if the image
// is too large.
std::optional<ImageHeader> ParseAndCheckHeader(const fs::path& path, std::string_view bytes) {
  if (bytes.empty()) throw InputError("{}: the file is empty. Copy it again.", path.string());
  const auto header = IsHeif(bytes) ? ReadHeifHeader(path) : ParseImageHeader(bytes);
  const auto size = header ? header->upright_size : ParseStoredSize(bytes);
  if (!size) ThrowUnreadableImageError(path, IsJpeg(bytes));
  CheckSize(path, *size);
  return header;
}

int SelectReducedMode(cv::Size full_size, cv::Size min_size) {
  for (const auto& [factor, mode] : {std::pair{8, cv::IMREAD_REDUCED_COLOR_8},
                                     {4, cv::IMREAD_REDUCED_COLOR_4},
                                     {2, cv::IMREAD_REDUCED_COLOR_2}}) {
    if (full_size.width / factor >= min_size.width && full_size.height / factor >= min_size.height)
      return mode;
  }
  return cv::IMREAD_COLOR;
}

struct DecodedImage {
  cv::Mat upright;
  int orientation = 1;
};

DecodedImage DecodeImage(const fs::path& path, std::string_view bytes,
                         std::optional<cv::Size> min_size) {
  const auto header = ParseAndCheckHeader(path, bytes);
  int orientation = header ? header->orientation : 1;
  if (IsHeif(bytes)) return {ApplyOrientation(ReadHeif(path), orientation), orientation};

  const bool reduce = header && min_size && IsJpeg(bytes);
  const int mode = reduce ? SelectReducedMode(header->upright_size, *min_size) : cv::IMREAD_COLOR;
  std::vector<int> metadata_types;
  std::vector<std::vector<uint8_t>> metadata;
  const cv::_InputArray encoded(reinterpret_cast<const uint8_t*>(bytes.data()),
                                cv::saturate_cast<int>(bytes.size()));
  cv::Mat stored;
  try {
    stored = cv::imdecodeWithMetadata(encoded, metadata_types, metadata,
                                      mode | cv::IMREAD_IGNORE_ORIENTATION);
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) throw;
    stored.release();
  }
  if (stored.empty()) ThrowUnreadableImageError(path, header.has_value());
  for (size_t i = 0; !header && i < metadata_types.size(); ++i) {
    if (metadata_types[i] == cv::IMAGE_METADATA_EXIF) {
      orientation = ParseExifOrientation(std::string(metadata[i].begin(), metadata[i].end()));
    }
  }
  return {ApplyOrientation(stored, orientation), orientation};
}

}  // namespace

bool IsImageFile(const fs::path& path) {
  const std::string extension = path.extension().string();
  return std::ranges::any_of(kImageExtensions, [&](const char* known) {
    return strcasecmp(known, extension.c_str()) == 0;
  });
}

std::vector<fs::path> ListImageFiles(const fs::path& directory) {
  std::error_code error;
  const fs::directory_iterator entries(directory, error);
  if (error) throw InputError("{}: cannot be listed: {}.", directory.string(), error.message());
  std::vector<fs::path> image_paths;
  for (const auto& entry : entries) {
    const bool hidden = entry.path().filename().native().starts_with('.');
    if (!hidden && IsImageFile(entry.path()) && !entry.is_directory(error)) {
      image_paths.push_back(entry.path());
    }
  }
  std::ranges::sort(image_paths, [](const fs::path& a, const fs::path& b) {
    return NaturalLess(a.native(), b.native());
  });
  return image_paths;
}

EncodedImage::EncodedImage(fs::path path) : path_(std::move(path)), bytes_(ReadFile(path_)) {}

ImageHeader EncodedImage::ReadHeader() const {
  if (const auto header = ParseAndCheckHeader(path_, bytes_)) return *header;
  const DecodedImage decoded = DecodeImage(path_, bytes_, std::nullopt);
  return {decoded.upright.size(), decoded.orientation};
}

bool EncodedImage::SupportsReducedDecoding() const { return IsJpeg(bytes_); }

cv::Mat EncodedImage::DecodePixels(std::optional<cv::Size> min_size) const {
  return DecodeImage(path_, bytes_, min_size).upright;
}

std::string EncodeJpeg(const cv::Mat& bgr, int quality) {
  std::vector<uint8_t> bytes;
  const bool encoded = cv::imencode(".jpg", bgr, bytes, {cv::IMWRITE_JPEG_QUALITY, quality});
  CV_Assert(encoded);
  return {bytes.begin(), bytes.end()};
}

}  // namespace vinea
