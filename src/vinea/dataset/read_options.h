#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "vinea/dataset/dataset.h"

namespace vinea {

struct ReadOptions {
  // Masks are expensive to read in some formats; if false, they are skipped.
  bool masks = true;
  // Of a dataset that has several splits, read only this one, such as "train". Empty reads all.
  // Letter case is ignored, and "val" also selects "valid" and "validation".
  std::string split;
  // Labels without image files take their size and path from the image of the same name here.
  std::span<const AnnotatedImage> known_images;
  // If false, an image that a symbolic link resolves to outside the dataset is rejected. Callers
  // that copy the images set it to false.
  bool follow_external_links = true;
  // Set while a zip file is read: the unpacked directory, to which all image paths are confined.
  std::filesystem::path archive_root;
};

}  // namespace vinea
