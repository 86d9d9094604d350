#include "vinea/dataset/image_files.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <map>
#include <opencv2/core.hpp>

#include "vinea/core/error.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

template <typename Predicate>
std::vector<fs::path> ListEntries(const fs::path& directory, const Predicate& predicate) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && name != "__MACOSX" && predicate(entry)) {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

void CollectImagesRecursively(const fs::path& directory, std::vector<fs::path>& ancestors,
                              std::vector<fs::path>& image_paths) {
  // A symbolic link may point to an ancestor directory.
  const fs::path canonical_path = fs::canonical(directory);
  if (std::ranges::contains(ancestors, canonical_path)) return;
  ancestors.push_back(canonical_path);
  std::ranges::move(ListImageFiles(directory), std::back_inserter(image_paths));
  for (const fs::path& subdirectory : ListSubdirectories(directory))
    CollectImagesRecursively(subdirectory, ancestors, image_paths);
  ancestors.pop_back();
}

// For the EXIF orientations 5 to 8, which swap width and height.
void ApplyOrientationToLabels(AnnotatedImage& image, int orientation) {
  const cv::Size size(image.size.height, image.size.width);
  const bool mirror_x = orientation == 6 || orientation == 7;
  const bool mirror_y = orientation == 7 || orientation == 8;
  const auto transform_box = [&](const Box& box) {
    return Box(mirror_x ? size.width - box.br().y : box.y,
               mirror_y ? size.height - box.br().x : box.x, box.height, box.width);
  };
  for (Annotation& annotation : image.annotations) {
    annotation.box = transform_box(annotation.box);
    if (!annotation.mask) continue;
    const cv::Rect bounds = ComputeMaskBounds(*annotation.mask);
    cv::Mat pixels = DecodeMask(*annotation.mask, bounds);
    if (!pixels.empty()) {
      pixels = pixels.t();
      if (mirror_x) cv::flip(pixels, pixels, 1);
      if (mirror_y) cv::flip(pixels, pixels, 0);
    }
    annotation.mask = EncodeMask(pixels, transform_box(bounds).tl(), size);
  }
  image.size = size;
}

// Returns false if the image file's size differs from the size in the labels.
bool AlignLabelsWithImage(AnnotatedImage& image) {
  ImageHeader header;
  try {
    header = ReadImageHeader(image.path);
  } catch (const InputError&) {
    // Evaluation needs no pixels, and any stage that decodes the image reports the error.
    return true;
  }
  if (image.size.empty()) image.size = header.upright_size;
  if (image.size != header.upright_size && header.orientation >= 5 &&
      cv::Size(image.size.height, image.size.width) == header.upright_size) {
    ApplyOrientationToLabels(image, header.orientation);
  }
  return image.size == header.upright_size;
}

class ImageLocator {
 public:
  ImageLocator(const ImageRoots& roots, std::vector<fs::path> directories,
               std::span<const AnnotatedImage> known_images)
      : roots_(&roots), directories_(std::move(directories)), known_index_(known_images) {
    std::erase_if(directories_, [](const fs::path& directory) { return !IsDirectory(directory); });
  }

  void AssignPath(AnnotatedImage& image, const fs::path& label_source) {
    const std::vector<fs::path> candidates = ListCandidates(image);
    fs::path external_path;
    const auto try_path = [&](const fs::path& path) {
      if (!IsFile(path)) return false;
      (roots_->ContainsPath(path) ? image.path : external_path) = path;
      return !image.path.empty();
    };
    if (std::ranges::any_of(candidates, try_path)) return;
    const AnnotatedImage* known_image =
        known_index_.Find((fs::path(image.split) / image.name).native());
    if (known_image == nullptr) known_image = known_index_.Find(image.name);
    if (known_image != nullptr) {
      image.path = known_image->path;
      image.storage = known_image->storage;
      return;
    }
    for (const fs::path& candidate : candidates) {
      if (external_path.empty() && try_path(FindByStem(candidate))) return;
    }
    if (!external_path.empty()) roots_->CheckPath(external_path, label_source);
  }

 private:
  // Annotation tools often record the directories of the machine that they ran on, so the name's
  // leading components are dropped one by one.
  [[nodiscard]] std::vector<fs::path> ListCandidates(const AnnotatedImage& image) const {
    std::vector<fs::path> candidates;
    if (image.name.size() + image.split.size() > PATH_MAX) return candidates;
    for (std::string_view suffix = image.name;; suffix.remove_prefix(suffix.find('/') + 1)) {
      for (const fs::path& directory : directories_) {
        if (!image.split.empty()) {
          candidates.push_back((directory / image.split / suffix).lexically_normal());
        }
        candidates.push_back((directory / suffix).lexically_normal());
      }
      if (!suffix.contains('/')) return candidates;
    }
  }

  // The only image that differs from `path` in its extension alone; empty if there is none.
  fs::path FindByStem(const fs::path& path) {
    const auto [entry, is_new] = images_by_stem_.try_emplace(path.parent_path());
    auto& images = entry->second;
    if (is_new) {
      for (const fs::path& file : ListEntries(entry->first, IsImageFile)) {
        if (!images.emplace(file.stem(), file).second) images[file.stem()].clear();
      }
    }
    const auto image = images.find(std::string(GetImageStem(path.native())));
    return image == images.end() ? fs::path() : image->second;
  }

  const ImageRoots* roots_;
  std::vector<fs::path> directories_;
  ImageIndex known_index_;
  // By directory, then by stem.
  std::unordered_map<std::string, std::map<std::string, fs::path>> images_by_stem_;
};

// If a/1.jpg and b/1.jpg resolve to one file, only an image whose whole name matches keeps it.
void DetachSharedFiles(std::vector<AnnotatedImage>& images) {
  std::map<std::string, std::vector<AnnotatedImage*>> images_by_path;
  for (AnnotatedImage& image : images) {
    if (!image.path.empty()) images_by_path[image.path].push_back(&image);
  }
  for (const auto& [path, sharing_images] : images_by_path) {
    const auto get_full_name = [](const AnnotatedImage* image) {
      return (fs::path(image->split) / image->name).lexically_normal().string();
    };
    if (std::ranges::adjacent_find(sharing_images, std::not_equal_to(), get_full_name) ==
        sharing_images.end()) {
      continue;
    }
    for (AnnotatedImage* image : sharing_images) {
      if (!path.ends_with("/" + get_full_name(image))) image->path.clear();
    }
  }
}

}  // namespace

std::vector<fs::path> ListSubdirectories(const fs::path& directory) {
  return ListEntries(directory, [](const fs::directory_entry& entry) {
    std::error_code error;
    return entry.is_directory(error);
  });
}

std::vector<fs::path> ListFiles(const fs::path& directory, std::string_view extension) {
  return ListEntries(directory, [extension](const fs::directory_entry& entry) {
    return ToLowerCase(entry.path().extension().string()) == extension;
  });
}

std::vector<fs::path> ListImagesRecursively(const fs::path& directory) {
  std::vector<fs::path> ancestors;
  std::vector<fs::path> image_paths;
  if (IsDirectory(directory)) CollectImagesRecursively(directory, ancestors, image_paths);
  return image_paths;
}

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool IsDirectory(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

fs::path ToAbsolutePath(const fs::path& path) {
  const fs::path absolute_path = (fs::current_path() / path).lexically_normal();
  return absolute_path.has_filename() ? absolute_path : absolute_path.parent_path();
}

std::string ToForwardSlashes(std::string_view name) {
  std::string converted(name);
  std::ranges::replace(converted, '\\', '/');
  return converted;
}

std::string_view RemoveImageExtension(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos && IsImageFile("image" + std::string(name.substr(dot)))
             ? name.substr(0, dot)
             : name;
}

std::string_view GetImageStem(std::string_view name) {
  return RemoveImageExtension(name.substr(name.rfind('/') + 1));
}

ImageIndex::ImageIndex(std::span<const AnnotatedImage> images) {
  const auto add_key = [](auto& index, std::string_view key, const AnnotatedImage& image) {
    if (const auto [entry, is_new] = index.emplace(key, &image); !is_new) entry->second = nullptr;
  };
  for (const AnnotatedImage& image : images) {
    if (image.name.empty()) continue;
    add_key(by_name_, image.name, image);
    add_key(by_stem_, GetImageStem(image.name), image);
    // Also without the extension, and with the leading directories removed one by one.
    for (std::string_view suffix = RemoveImageExtension(image.name);
         suffix != image.name && suffix.contains('/'); suffix.remove_prefix(suffix.find('/') + 1)) {
      add_key(by_stem_, suffix, image);
    }
  }
}

const AnnotatedImage* ImageIndex::Find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  for (name = RemoveImageExtension(name);; name.remove_prefix(name.find('/') + 1)) {
    if (const auto entry = by_stem_.find(name); entry != by_stem_.end()) return entry->second;
    if (!name.contains('/')) return nullptr;
  }
}

void AttachImageFiles(Dataset& dataset, const fs::path& label_source, const ImageRoots& roots,
                      std::vector<fs::path> directories, const ReadOptions& options) {
  ImageLocator locator(roots, std::move(directories), options.known_images);
  for (AnnotatedImage& image : dataset.images) {
    if (!image.name.empty() && image.path.empty()) locator.AssignPath(image, label_source);
  }
  DetachSharedFiles(dataset.images);
  std::vector<std::string_view> mismatched_names;
  for (AnnotatedImage& image : dataset.images) {
    if (!image.path.empty() && !AlignLabelsWithImage(image)) mismatched_names.push_back(image.name);
  }
  if (!mismatched_names.empty()) {
    dataset.warnings.push_back(
        fmt::format("{} images, such as {}, differ from the size that their labels state, so the "
                    "labels may not "
                    "align with the objects.",
                    mismatched_names.size(), mismatched_names.front()));
  }
}

}  // namespace vinea
