#pragma once

#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <vector>

namespace vinea {

// Checks the extension, ignoring case.
[[nodiscard]] bool IsImageFile(const std::filesystem::path& path);

// The image files directly in `directory`, in natural order, excluding hidden files.
[[nodiscard]] std::vector<std::filesystem::path> ListImageFiles(
    const std::filesystem::path& directory);

struct ImageHeader {
  // As DecodeImageFile returns it.
  cv::Size upright_size;
  // The EXIF orientation, from 1 (stored upright) to 8.
  int orientation = 1;
};

// An image file's bytes, read once. Each method throws InputError if it is not a readable image.
class EncodedImage {
 public:
  explicit EncodedImage(std::filesystem::path path);

  // Without decoding the pixels, where the format allows.
  [[nodiscard]] ImageHeader ReadHeader() const;
  // Whether it can be decoded at a half, a quarter or an eighth of its size, several times faster.
  [[nodiscard]] bool SupportsReducedDecoding() const;
  // Upright, 8-bit BGR. If the format supports it, decoded at the lowest resolution >= `min_size`.
  [[nodiscard]] cv::Mat DecodePixels(std::optional<cv::Size> min_size = std::nullopt) const;

 private:
  std::filesystem::path path_;
  std::string bytes_;
};

[[nodiscard]] inline cv::Mat DecodeImageFile(const std::filesystem::path& path) {
  return EncodedImage(path).DecodePixels();
}

[[nodiscard]] inline ImageHeader ReadImageHeader(const std::filesystem::path& path) {
  return EncodedImage(path).ReadHeader();
}

[[nodiscard]] std::string EncodeJpeg(const cv::Mat& bgr, int quality = 90);

}  // namespace vinea
