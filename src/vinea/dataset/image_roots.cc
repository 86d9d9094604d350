#include "vinea/dataset/image_roots.h"

#include <algorithm>

#include "vinea/core/error.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Empty if the path cannot be resolved.
fs::path ResolveLinks(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

}  // namespace

bool IsWithinDirectory(const fs::path& path, const fs::path& directory) {
  return !directory.empty() && std::ranges::mismatch(directory, path).in1 == directory.end();
}

ImageRoots::ImageRoots(const fs::path& root, const ReadOptions& options) : options_(&options) {
  AddRoot(options.archive_root.empty() ? root : options.archive_root);
}

void ImageRoots::AddRoot(const fs::path& root) {
  if (!options_->archive_root.empty() && !IsWithinDirectory(root, options_->archive_root)) return;
  roots_.push_back(root);
  resolved_roots_.push_back(ResolveLinks(root));
}

bool ImageRoots::ContainsPath(const fs::path& path) const {
  const auto is_within_any = [](const fs::path& file, const std::vector<fs::path>& roots) {
    return std::ranges::any_of(roots,
                               [&](const fs::path& root) { return IsWithinDirectory(file, root); });
  };
  if (options_->follow_external_links && is_within_any(path, roots_)) return true;
  const fs::path resolved = ResolveLinks(path);
  if (is_within_any(resolved, resolved_roots_)) return true;
  if (!resolved_known_paths_) {
    resolved_known_paths_.emplace();
    for (const AnnotatedImage& image : options_->known_images) {
      if (!image.path.empty()) resolved_known_paths_->insert(ResolveLinks(image.path));
    }
  }
  return !resolved.empty() && resolved_known_paths_->contains(resolved);
}

void ImageRoots::CheckPath(const fs::path& path, const fs::path& label_source) const {
  if (ContainsPath(path)) return;
  const fs::path resolved = ResolveLinks(path);
  throw InputError(
      "{}: the image path {}{} is outside the dataset's directory {}; copy the images into the "
      "dataset or, if you trust the labels, give their directory to `vinea convert --images`",
      label_source.string(), path.string(),
      resolved == path ? "" : fmt::format(", a link to {},", resolved.string()),
      roots_.front().string());
}

}  // namespace vinea
