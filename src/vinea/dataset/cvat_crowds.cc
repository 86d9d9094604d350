#include "vinea/dataset/cvat_crowds.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace vinea {
namespace {

constexpr std::string_view kCrowdSuffix = " (ignore)";

}  // namespace

void EncodeCrowdsAsClasses(Dataset& dataset) {
  for (AnnotatedImage& image : dataset.images) {
    for (Annotation& annotation : image.annotations) {
      if (!std::exchange(annotation.crowd, false)) continue;
      annotation.category = FindOrAddClass(
          dataset, dataset.classes.at(annotation.category) + std::string(kCrowdSuffix));
    }
  }
}

void DecodeCrowdClasses(Dataset& dataset) {
  const auto has_crowd_suffix = [](const std::string& name) {
    return name.ends_with(kCrowdSuffix);
  };
  if (std::ranges::none_of(dataset.classes, has_crowd_suffix)) return;
  const std::vector<std::string> encoded_classes = std::exchange(dataset.classes, {});
  dataset.class_ids.clear();
  std::vector<int> categories;
  categories.reserve(encoded_classes.size());
  for (const std::string& name : encoded_classes) {
    categories.push_back(FindOrAddClass(
        dataset, name.substr(0, name.size() - (has_crowd_suffix(name) ? kCrowdSuffix.size() : 0))));
  }
  for (AnnotatedImage& image : dataset.images) {
    for (Annotation& annotation : image.annotations) {
      annotation.crowd = annotation.crowd || has_crowd_suffix(encoded_classes[annotation.category]);
      annotation.category = categories[annotation.category];
    }
  }
}

}  // namespace vinea
