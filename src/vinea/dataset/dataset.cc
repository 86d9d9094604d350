#include "vinea/dataset/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "vinea/core/error.h"

namespace vinea {

const char* GetBoxError(const Box& box) {
  for (const double value : {box.x, box.y, box.width, box.height}) {
    if (!std::isfinite(value)) return "the box has a coordinate that is not a number";
    if (std::abs(value) > kMaxCoordinatePx) return "the box reaches past 1,000,000 px";
  }
  return box.width < 0 || box.height < 0 ? "the box has a negative size" : nullptr;
}

double GetAnnotationArea(const Annotation& annotation) {
  if (annotation.stated_area) return *annotation.stated_area;
  return annotation.mask ? static_cast<double>(ComputeMaskArea(*annotation.mask))
                         : annotation.box.area();
}

int64_t GetClassId(const Dataset& dataset, int category) {
  return dataset.class_ids.size() == dataset.classes.size() ? dataset.class_ids.at(category)
                                                            : category + 1;
}

int FindOrAddClass(Dataset& dataset, const std::string& name) {
  const auto index = std::ranges::find(dataset.classes, name) - dataset.classes.begin();
  if (index == std::ssize(dataset.classes)) {
    constexpr int kMaxNamedClasses = 10'000;
    if (index >= kMaxNamedClasses) {
      throw InputError("the class {:?} is past the limit of {} classes; keep only those of fruit",
                       name.substr(0, 40), kMaxNamedClasses);
    }
    dataset.classes.push_back(name);
    if (!dataset.class_ids.empty()) {
      dataset.class_ids.push_back(std::ranges::max(dataset.class_ids) + 1);
    }
  }
  return static_cast<int>(index);
}

void NameNumberedClasses(Dataset& dataset, const std::vector<int64_t>& numbers) {
  dataset.classes_named = false;
  dataset.classes.clear();
  for (const int64_t number : numbers) {
    dataset.classes.push_back(numbers.size() == 1 ? "object" : fmt::format("class_{}", number));
  }
}

void IndexNumberedClasses(Dataset& dataset) {
  std::set<int64_t> numbers;
  for (const AnnotatedImage& image : dataset.images) {
    for (const Annotation& annotation : image.annotations) numbers.insert(annotation.category);
  }
  if (numbers.empty()) numbers.insert(1);
  auto& ids = dataset.class_ids;
  ids.assign(numbers.begin(), numbers.end());
  NameNumberedClasses(dataset, ids);
  for (AnnotatedImage& image : dataset.images) {
    for (Annotation& annotation : image.annotations) {
      annotation.category =
          static_cast<int>(std::ranges::lower_bound(ids, annotation.category) - ids.begin());
    }
  }
}

void AppendLicence(std::string& licence, std::string_view terms) {
  for (const auto term : std::views::split(terms, kLicenseSeparator)) {
    const auto is_same = [&](const auto existing_term) {
      return std::ranges::equal(existing_term, term);
    };
    if (term.empty() || std::ranges::any_of(std::views::split(licence, kLicenseSeparator), is_same))
      continue;
    if (!licence.empty()) licence += kLicenseSeparator;
    licence.append_range(term);
  }
}

void AppendDataset(Dataset& dataset, Dataset other) {
  if (dataset.classes.empty() && dataset.images.empty()) {
    dataset = std::move(other);
    return;
  }
  std::vector<int> categories;
  categories.reserve(other.classes.size());
  for (int i = 0; i < std::ssize(other.classes); ++i) {
    if (dataset.classes_named || other.classes_named || dataset.class_ids.empty()) {
      categories.push_back(FindOrAddClass(dataset, other.classes[i]));
      continue;
    }
    auto& ids = dataset.class_ids;
    categories.push_back(
        static_cast<int>(std::ranges::find(ids, GetClassId(other, i)) - ids.begin()));
    if (categories.back() == std::ssize(ids)) ids.push_back(GetClassId(other, i));
    NameNumberedClasses(dataset, ids);
  }
  std::set<int64_t> used_ids;
  for (const AnnotatedImage& image : dataset.images) used_ids.insert(image.id);
  for (AnnotatedImage& image : other.images) {
    if (used_ids.contains(image.id)) image.id = *used_ids.rbegin() + 1;
    used_ids.insert(image.id);
    for (Annotation& annotation : image.annotations) {
      annotation.category = categories.at(annotation.category);
    }
    dataset.images.push_back(std::move(image));
  }
  dataset.warnings.append_range(other.warnings);
  AppendLicence(dataset.licence, other.licence);
}

std::string GetImageFileName(const AnnotatedImage& image) {
  if (!image.name.empty()) return image.name;
  const std::string file = fmt::format("{:06}.jpg", image.frame > 0 ? image.frame : image.id);
  return image.video.empty() ? file : fmt::format("{}/{}", image.video, file);
}

}  // namespace vinea
