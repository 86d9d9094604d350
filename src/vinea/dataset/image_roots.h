#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "vinea/dataset/read_options.h"

namespace vinea {

// Lexical: both paths must be absolute and normalized.
[[nodiscard]] bool IsWithinDirectory(const std::filesystem::path& path,
                                     const std::filesystem::path& directory);

// The directories to which a dataset's image paths are confined, so that untrusted labels cannot
// name an arbitrary file. ReadOptions::known_images are allowed too.
class ImageRoots {
 public:
  ImageRoots(const std::filesystem::path& root, const ReadOptions& options);

  // Has no effect on a `root` outside ReadOptions::archive_root.
  void AddRoot(const std::filesystem::path& root);

  // `path` must be absolute and normalized, as ToAbsolutePath returns it.
  [[nodiscard]] bool ContainsPath(const std::filesystem::path& path) const;

  // Throws InputError, naming `label_source` and `path`, unless ContainsPath(path).
  void CheckPath(const std::filesystem::path& path,
                 const std::filesystem::path& label_source) const;

 private:
  const ReadOptions* options_;
  std::vector<std::filesystem::path> roots_;
  std::vector<std::filesystem::path> resolved_roots_;
  mutable std::optional<std::set<std::filesystem::path>> resolved_known_paths_;
};

}  // namespace vinea
