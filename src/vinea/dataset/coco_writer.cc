#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <numeric>

#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/dataset/coco.h"
#include "vinea/dataset/coco_counts.h"

namespace vinea {
namespace {

std::string QuoteJsonString(const std::string& text) { return DumpJson(nlohmann::json(text)); }

std::vector<int64_t> MakeUniqueImageIds(const Dataset& dataset) {
  std::vector<int64_t> ids;
  std::ranges::transform(dataset.images, std::back_inserter(ids), &AnnotatedImage::id);
  std::vector<int64_t> sorted = ids;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) std::iota(ids.begin(), ids.end(), 1);
  return ids;
}

// One entry per line, so that the file can be searched and error messages can name a line.
void BeginEntry(std::string& text) { text += text.back() == '[' ? "\n" : ",\n"; }

void AddImage(const AnnotatedImage& image, int64_t id, std::string& text) {
  const auto out = std::back_inserter(text);
  BeginEntry(text);
  fmt::format_to(out, R"({{"id":{},"file_name":{},"width":{},"height":{})", id,
                 QuoteJsonString(GetImageFileName(image)), image.size.width, image.size.height);
  if (!image.video.empty()) fmt::format_to(out, R"(,"video":{})", QuoteJsonString(image.video));
  if (image.frame > 0) fmt::format_to(out, R"(,"frame":{})", image.frame);
  if (!image.split.empty()) fmt::format_to(out, R"(,"split":{})", QuoteJsonString(image.split));
  text += '}';
}

void AddAnnotation(const Annotation& annotation, int64_t id, int64_t image_id, int64_t class_id,
                   std::string& text) {
  const auto out = std::back_inserter(text);
  const Box& box = annotation.box;
  BeginEntry(text);
  fmt::format_to(
      out,
      R"({{"id":{},"image_id":{},"category_id":{},"bbox":[{},{},{},{}],"area":{},"iscrowd":{:d})",
      id, image_id, class_id, box.x, box.y, box.width, box.height, GetAnnotationArea(annotation),
      annotation.crowd);
  if (annotation.score) fmt::format_to(out, R"(,"score":{})", *annotation.score);
  if (annotation.track_id) {
    // CVAT imports a shape as part of a track only if it has both attributes.
    fmt::format_to(out, R"(,"track_id":{0},"attributes":{{"track_id":{0},"keyframe":true}})",
                   *annotation.track_id);
  }
  if (annotation.visibility) fmt::format_to(out, R"(,"visibility":{})", *annotation.visibility);
  if (const auto& mask = annotation.mask) {
    fmt::format_to(out, R"(,"segmentation":{{"size":[{},{}],"counts":{}}})", mask->size.height,
                   mask->size.width, QuoteJsonString(CompressCounts(mask->runs)));
  } else {
    text += R"(,"segmentation":[])";
  }
  text += '}';
}

}  // namespace

void WriteCoco(const Dataset& dataset, const std::filesystem::path& file) {
  const std::vector<int64_t> image_ids = MakeUniqueImageIds(dataset);
  std::string text = fmt::format(
      R"({{"info":{{"description":"vinea","format_version":{}{}}},"licenses":[{}],"categories":[)",
      kCocoFormatVersion, dataset.classes_named ? "" : R"(,"classes_named":false)",
      dataset.licence.empty()
          ? ""
          : fmt::format(R"({{"id":1,"name":{}}})", QuoteJsonString(dataset.licence)));
  for (int i = 0; i < std::ssize(dataset.classes); ++i) {
    BeginEntry(text);
    text += fmt::format(R"({{"id":{},"name":{},"supercategory":""}})", GetClassId(dataset, i),
                        QuoteJsonString(dataset.classes[i]));
  }
  text += "\n],\"images\":[";
  for (size_t i = 0; i < image_ids.size(); ++i) AddImage(dataset.images[i], image_ids[i], text);
  text += "\n],\"annotations\":[";
  int64_t id = 0;
  for (size_t i = 0; i < image_ids.size(); ++i) {
    for (const Annotation& annotation : dataset.images[i].annotations) {
      AddAnnotation(annotation, ++id, image_ids[i], GetClassId(dataset, annotation.category), text);
    }
  }
  text += "\n]}\n";
  WriteFileAtomically(file, text);
}

}  // namespace vinea
