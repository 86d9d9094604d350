#pragma once

// Finding the files that belong to labels.

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

class ImageRoots;
struct ReadOptions;

// Sorted, without hidden entries. Empty if `directory` is not a directory.
[[nodiscard]] std::vector<std::filesystem::path> ListSubdirectories(
    const std::filesystem::path& directory);
// `extension` is in lower case, such as ".xml", and matches any case.
[[nodiscard]] std::vector<std::filesystem::path> ListFiles(const std::filesystem::path& directory,
                                                           std::string_view extension);
[[nodiscard]] std::vector<std::filesystem::path> ListImagesRecursively(
    const std::filesystem::path& directory);

// Also false if `path` is inaccessible.
[[nodiscard]] bool IsFile(const std::filesystem::path& path);
[[nodiscard]] bool IsDirectory(const std::filesystem::path& path);

// Absolute and normalized, without a trailing slash, so that it has a file name and a parent.
[[nodiscard]] std::filesystem::path ToAbsolutePath(const std::filesystem::path& path);

[[nodiscard]] std::string ToForwardSlashes(std::string_view name);

// Removes an image extension, which tools change or drop.
[[nodiscard]] std::string_view RemoveImageExtension(std::string_view name);

// Removes the parent directories and an image extension.
[[nodiscard]] std::string_view GetImageStem(std::string_view name);

// Finds an image by its name, or by its stem alone where only one has that stem.
class ImageIndex {
 public:
  explicit ImageIndex(std::span<const AnnotatedImage> images);

  // Null if there is none.
  [[nodiscard]] const AnnotatedImage* Find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const AnnotatedImage*> by_name_;
  std::unordered_map<std::string_view, const AnnotatedImage*> by_stem_;
};

// Gives each named image without a path the file in the first of `directories` that has it, under
// its split's subdirectory if there is one, or else that of ReadOptions::known_images. Where a
// stated size shows that labels refer to the image as stored, applies its EXIF orientation. Throws
// InputError, naming `label_source`, for an image that exists only outside `roots`.
void AttachImageFiles(Dataset& dataset, const std::filesystem::path& label_source,
                      const ImageRoots& roots, std::vector<std::filesystem::path> directories,
                      const ReadOptions& options);

}  // namespace vinea
