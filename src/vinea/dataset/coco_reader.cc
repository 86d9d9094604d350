#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/coco.h"
#include "vinea/dataset/coco_counts.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/polygon.h"
#include "vinea/dataset/shapes.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
namespace json = simdjson::ondemand;

// The largest integer that every JSON parser represents exactly.
constexpr int64_t kMaxId = int64_t{1} << 53U;

// An entry of `annotations`, whose fields may come in any order.
struct AnnotationEntry {
  Annotation annotation;
  std::string_view id;
  std::string_view image_id;
  std::string_view file_name;
  std::optional<int64_t> class_id;
  bool has_box = false;
  bool has_segmentation = false;
  // CVAT states a rotated box as the box before its rotation.
  double rotation_deg = 0;
  bool from_cvat = false;
  bool crowd_in_cvat = false;
  std::vector<Polygon> polygons;
};

class CocoReader {
 public:
  CocoReader(const fs::path& file, const ReadOptions& options)
      : file_(file), options_(options), text_(ReadText(file)), position_(text_.data()) {}

  Dataset Read() && {
    text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
    position_ = text_.data();
    json::parser parser;
    json::document document;
    try {
      document = parser.iterate(text_);
      if (document.type() == json::json_type::array) {
        ReadResults(document.get_array());
      } else if (document.type() == json::json_type::object) {
        ReadLists(document.get_object());
      } else {
        ThrowInputError("a COCO file begins with { or [; remove what comes before");
      }
      if (!document.at_end())
        ThrowInputError("there is trailing content after the labels; keep one JSON value");
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() != simdjson::INCORRECT_TYPE && error.error() != simdjson::NUMBER_ERROR) {
        ThrowInputError(
            fmt::format("the JSON is corrupt or truncated from here on ({})", error.what()));
      }
      ThrowInputError(
          fmt::format("{} does not have the type that COCO specifies", DescribeField()));
    }
    if (cvat_mask_count_ > 0) {
      dataset_.warnings.push_back(fmt::format(
          "{}: CVAT marks every mask as a crowd; {} such masks were read as single instances.",
          file_.string(), cvat_mask_count_));
    }
    return std::move(dataset_);
  }

 private:
  [[noreturn]] void ThrowInputError(std::string_view cause) const {
    ThrowInputErrorAtOffset(
        file_, text_, position_ - text_.data(),
        list_name_.empty() ? std::string(cause)
                           : fmt::format("entry {} of {}: {}", entry_number_, list_name_, cause));
  }

  [[nodiscard]] std::string DescribeField() const {
    return key_.empty() ? "a value" : fmt::format("\"{}\"", key_);
  }

  // Calls `read` with each key and non-null value, and records the position for error messages.
  template <typename Visitor>
  void ForEachField(json::object object, const Visitor& read) {
    for (json::field field : object) {
      key_ = field.escaped_key();
      position_ = key_.data();
      if (!field.value().is_null()) read(std::string_view(key_), field.value());
    }
  }

  template <typename Visitor>
  void ForEachEntry(json::array array, std::string_view list, const Visitor& read) {
    list_name_ = list;
    entry_number_ = 0;
    for (json::value value : array) {
      ++entry_number_;
      key_ = {};
      position_ = value.raw_json_token().data();
      read(value.get_object());
    }
    list_name_ = {};
  }

  double ReadNumber(json::value value) {
    const std::string_view token = value.raw_json_token();
    if (double number = 0; value.get(number) == simdjson::SUCCESS) return number;
    const bool quoted = token.starts_with('"');
    if (const auto number = quoted ? ParseNumber(value.get_string()) : std::nullopt) return *number;
    position_ = token.data();
    ThrowInputError(fmt::format("{} holds {}, which is not a number", DescribeField(),
                                TrimWhitespace(token.substr(0, 40))));
  }

  int64_t ReadInteger(json::value value, int64_t min, int64_t max) {
    const double number = ReadNumber(value);
    if (number != std::floor(number) || number < static_cast<double>(min) ||
        number > static_cast<double>(max)) {
      ThrowInputError(fmt::format("{} is {}, but must be an integer from {} to {}", DescribeField(),
                                  number, min, max));
    }
    return static_cast<int64_t>(number);
  }

  int ReadSidePx(json::value value) {
    return static_cast<int>(ReadInteger(value, 0, kMaxImageSidePx));
  }

  bool ReadFlag(json::value value) {
    return value.type() == json::json_type::boolean ? bool(value) : ReadNumber(value) != 0;
  }

  // Ids are numbers or strings; 7, 7.0 and "7" give the same text.
  static std::string_view ReadString(json::value value) {
    if (value.type() == json::json_type::string) return value.get_string();
    if (value.type() != json::json_type::number) {
      throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
    }
    std::string_view token = TrimWhitespace(value.raw_json_token());
    if (token.ends_with(".0")) token.remove_suffix(2);
    return token;
  }

  static std::optional<int64_t> ParseNumericId(std::string_view id) {
    int64_t number = 0;
    const char* const last = std::to_address(id.end());
    const auto [end, error] = std::from_chars(std::to_address(id.begin()), last, number);
    return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
  }

  void ReadLists(json::object root) {
    bool has_images = false;
    ForEachField(root, [&](std::string_view key, json::value value) {
      if (key == "info" && value.type() == json::json_type::object) {
        ReadInfo(value);
      } else if (key == "licenses" && value.type() == json::json_type::array) {
        ReadLicenses(value);
      } else if (key == "categories") {
        ForEachEntry(value, key, [&](json::object object) { ReadCategory(object); });
      } else if (key == "images") {
        has_images = true;
        ForEachEntry(value, key, [&](json::object object) { ReadImage(object); });
      }
    });
    if (!has_images) {
      throw InputError("{}: is not a COCO file, as it has no \"images\" list", file_.string());
    }
    for (const auto& [id, name] : class_names_) {
      dataset_.class_ids.push_back(id);
      dataset_.classes.push_back(name);
    }
    // Annotations need the images and classes, which may come after them in the file.
    static_cast<void>(root.reset().value());
    ForEachField(root, [&](std::string_view key, json::value value) {
      if (key != "annotations") return;
      ForEachEntry(value, key, [&](json::object object) { ReadAnnotation(object); });
    });
    if (class_names_.empty()) IndexNumberedClasses(dataset_);
    RemoveRootCategory();
  }

  // Roboflow adds an unused category with the id 0, as the supercategory of all the others.
  void RemoveRootCategory() {
    if (!has_root_category_ || dataset_.class_ids.front() != 0 ||
        !supercategories_.contains(dataset_.classes.front()) ||
        CountAnnotations(dataset_, [](const Annotation& box) { return box.category == 0; }) > 0) {
      return;
    }
    dataset_.classes.erase(dataset_.classes.begin());
    dataset_.class_ids.erase(dataset_.class_ids.begin());
    for (AnnotatedImage& image : dataset_.images) {
      for (Annotation& annotation : image.annotations) --annotation.category;
    }
  }

  void ReadInfo(json::object info) {
    ForEachField(info, [&](std::string_view key, json::value value) {
      if (key == "format_version" && value.type() == json::json_type::number &&
          ReadNumber(value) > kCocoFormatVersion) {
        ThrowInputError("a newer vinea wrote this file; update vinea to read it");
      }
      if (key == "classes_named") dataset_.classes_named = ReadFlag(value);
    });
  }

  // Tools write objects, strings or nulls here, and none of them is an error.
  void ReadLicenses(json::array licenses) {
    for (json::value licence : licenses) {
      if (std::string_view name; licence["name"].get(name) == simdjson::SUCCESS) {
        AppendLicence(dataset_.licence, name);
      }
    }
  }

  void ReadCategory(json::object object) {
    std::optional<int64_t> id;
    std::string name;
    std::string supercategory;
    ForEachField(object, [&](std::string_view key, json::value value) {
      if (key == "id") id = ReadInteger(value, -kMaxId, kMaxId);
      if (key == "name") name = ReadString(value);
      if (key == "supercategory" && value.type() == json::json_type::string) {
        supercategory = ReadString(value);
      }
    });
    if (!id) ThrowInputError("it has no \"id\"");
    if (*id == 0) {
      has_root_category_ = supercategory == "none";
    } else {
      supercategories_.insert(supercategory);
    }
    if (name.empty()) name = fmt::format("class_{}", *id);
    if (class_names_.emplace(*id, name).first->second != name) {
      ThrowInputError(fmt::format("two classes have the id {}; give each its own", *id));
    }
  }

  void ReadImage(json::object object) {
    AnnotatedImage image;
    std::string_view id;
    ForEachField(object, [&](std::string_view key, json::value value) {
      if (key == "id") id = ReadString(value);
      if (key == "file_name") image.name = ToForwardSlashes(ReadString(value));
      if (key == "width") image.size.width = ReadSidePx(value);
      if (key == "height") image.size.height = ReadSidePx(value);
      if (key == "video") image.video = ReadString(value);
      if (key == "frame") image.frame = static_cast<int>(ReadInteger(value, 0, kMaxFrameNumber));
      if (key == "split") image.split = ReadString(value);
    });
    if (id.empty()) ThrowInputError("it has no \"id\"");
    const auto [entry, is_new] = image_indices_.emplace(id, dataset_.images.size());
    if (is_new) {
      image.id = ParseNumericId(id).value_or(std::ssize(dataset_.images) + 1);
      dataset_.images.push_back(std::move(image));
    } else if (dataset_.images[entry->second].name != image.name) {
      ThrowInputError(fmt::format("two images have the id {}; give each its own", id));
    }
  }

  void ReadAnnotation(json::object object) {
    AnnotationEntry entry = ReadEntry(object);
    const auto match = image_indices_.find(entry.image_id);
    if (match == image_indices_.end()) {
      ThrowInputError(fmt::format("its image_id {} is not among the \"images\"", entry.image_id));
    }
    AnnotatedImage& image = dataset_.images[match->second];
    FinalizeEntry(entry, image);
    if (entry.from_cvat && entry.annotation.crowd != entry.crowd_in_cvat) {
      cvat_mask_count_ += entry.annotation.crowd ? 1 : 0;
      entry.annotation.crowd = entry.crowd_in_cvat;
    }
    if (!entry.id.empty()) {
      const auto indices = std::pair(match->second, image.annotations.size());
      const auto [first, is_new] = annotation_indices_.emplace(entry.id, indices);
      if (!is_new && first->second.first == indices.first) {
        const Annotation& previous = image.annotations[first->second.second];
        const Annotation& current = entry.annotation;
        if (previous.box == current.box && previous.category == current.category) return;
      }
    }
    image.annotations.push_back(std::move(entry.annotation));
  }

  void ReadResults(json::array results) {
    dataset_.format = LabelFormat::kCocoResults;
    std::unordered_map<int64_t, cv::Size> sizes;
    for (const AnnotatedImage& known : options_.known_images) sizes.emplace(known.id, known.size);
    const ImageIndex index(options_.known_images);
    ForEachEntry(results, "the results", [&](json::object object) {
      AnnotationEntry entry = ReadEntry(object);
      const auto [match, is_new] = image_indices_.emplace(entry.image_id, dataset_.images.size());
      if (is_new) {
        const std::optional<int64_t> id = ParseNumericId(entry.image_id);
        const bool id_is_name = !id && entry.file_name.empty();
        dataset_.images.push_back(
            {.id = id.value_or(-std::ssize(dataset_.images) - 1),
             .name = ToForwardSlashes(id_is_name ? entry.image_id : entry.file_name)});
      }
      AnnotatedImage& image = dataset_.images[match->second];
      if (image.size.empty() && !entry.polygons.empty()) {
        const AnnotatedImage* known_image = index.Find(image.name);
        image.size = known_image != nullptr ? known_image->size : sizes[image.id];
      }
      FinalizeEntry(entry, image);
      // As in pycocotools, the entry's `iscrowd` and `area` are ignored.
      Annotation& annotation = entry.annotation;
      annotation.crowd = false;
      annotation.stated_area.reset();
      if (entry.has_box) annotation.stated_area = annotation.box.area();
      image.annotations.push_back(std::move(annotation));
    });
    IndexNumberedClasses(dataset_);
  }

  AnnotationEntry ReadEntry(json::object object) {
    AnnotationEntry entry;
    Annotation& annotation = entry.annotation;
    const char* const start = position_;
    ForEachField(object, [&](std::string_view key, json::value value) {
      if (key == "image_id") {
        entry.image_id = ReadString(value);
      } else if (key == "category_id") {
        entry.class_id = ReadInteger(value, -kMaxId, kMaxId);
      } else if (key == "bbox") {
        ReadBox(value, entry);
      } else if (key == "score") {
        annotation.score = ReadNumber(value);
      } else if (key == "segmentation") {
        if (options_.masks || !entry.has_box) {
          ReadSegmentation(value, entry);
          entry.has_segmentation = annotation.mask || !entry.polygons.empty();
        } else if (value.type() == json::json_type::array) {
          json::array polygons = value.get_array();
          entry.has_segmentation = !polygons.is_empty().value();
        } else {
          entry.has_segmentation = true;
        }
      } else if (key == "id") {
        entry.id = ReadString(value);
      } else if (key == "area") {
        annotation.stated_area = ReadNumber(value);
      } else if (key == "iscrowd") {
        annotation.crowd = ReadFlag(value);
      } else if (key == "track_id") {
        annotation.track_id = ReadInteger(value, -kMaxId, kMaxId);
      } else if (key == "visibility" && value.type() == json::json_type::number) {
        annotation.visibility = ReadNumber(value);
      } else if (key == "file_name") {
        entry.file_name = ReadString(value);
      } else if (key == "attributes" && value.type() == json::json_type::object) {
        ReadCvatAttributes(value, entry);
      }
    });
    position_ = start;
    if (entry.image_id.empty()) ThrowInputError("it has no \"image_id\"");
    return entry;
  }

  void ReadCvatAttributes(json::object attributes, AnnotationEntry& entry) {
    ForEachField(attributes, [&](std::string_view key, json::value value) {
      // CVAT gives every shape this attribute.
      if (key == "occluded") entry.from_cvat = true;
      if (key == "rotation" && value.type() == json::json_type::number) {
        entry.rotation_deg = ReadNumber(value);
      }
      if (key == "is_crowd" && value.type() == json::json_type::boolean) {
        entry.crowd_in_cvat = ReadFlag(value);
      }
      if (key == "track_id" && value.type() == json::json_type::number) {
        entry.annotation.track_id = ReadInteger(value, -kMaxId, kMaxId);
      }
    });
  }

  void ReadBox(json::array array, AnnotationEntry& entry) {
    numbers_.clear();
    for (json::value value : array) numbers_.push_back(ReadNumber(value));
    if (numbers_.empty()) return;
    if (numbers_.size() != 4) ThrowInputError("\"bbox\" must be [x, y, width, height]");
    entry.annotation.box = {numbers_[0], numbers_[1], numbers_[2], numbers_[3]};
    if (const char* error_message = GetBoxError(entry.annotation.box))
      ThrowInputError(error_message);
    entry.has_box = true;
  }

  void ReadSegmentation(json::value segmentation, AnnotationEntry& entry) {
    if (segmentation.type() == json::json_type::object) {
      entry.annotation.mask = ReadRuns(segmentation);
      return;
    }
    // Some tools write a single polygon without the outer list.
    std::vector<double> flat_coordinates;
    for (json::value part : segmentation.get_array()) {
      if (part.type() != json::json_type::array) {
        flat_coordinates.push_back(ReadNumber(part));
        continue;
      }
      numbers_.clear();
      for (json::value value : part.get_array()) numbers_.push_back(ReadNumber(value));
      AddPolygon(numbers_, entry);
    }
    AddPolygon(flat_coordinates, entry);
  }

  void AddPolygon(const std::vector<double>& numbers, AnnotationEntry& entry) const {
    if (numbers.empty()) return;
    if (numbers.size() % 2 != 0) ThrowInputError("a polygon has an odd number of coordinates");
    Polygon& polygon = entry.polygons.emplace_back();
    polygon.reserve(numbers.size() / 2);
    for (size_t i = 0; i < numbers.size(); i += 2) polygon.emplace_back(numbers[i], numbers[i + 1]);
    if (const char* error_message = GetPolygonError(polygon)) ThrowInputError(error_message);
  }

  std::optional<Mask> ReadRuns(json::object object) {
    std::vector<int> sides;
    std::optional<std::vector<uint32_t>> runs;
    bool has_counts = false;
    ForEachField(object, [&](std::string_view key, json::value value) {
      if (key == "size") {
        for (json::value side : value.get_array()) sides.push_back(ReadSidePx(side));
      }
      if (key != "counts") return;
      has_counts = true;
      if (value.type() == json::json_type::string) {
        runs = ExpandCounts(value.get_string());
        return;
      }
      auto& uncompressed_runs = runs.emplace();
      for (json::value run : value.get_array()) {
        uncompressed_runs.push_back(static_cast<uint32_t>(ReadInteger(run, 0, UINT32_MAX)));
      }
    });
    if (!has_counts && sides.empty()) return std::nullopt;
    if (sides.size() != 2 || !runs ||
        std::accumulate(runs->begin(), runs->end(), int64_t{0}) != int64_t{sides[0]} * sides[1]) {
      ThrowInputError(
          "the mask is corrupt: its \"counts\" must add up to its \"size\" of [height, width]");
    }
    if (!runs->empty() && std::find(runs->begin() + 1, runs->end(), 0) == runs->end()) {
      return Mask{{sides[1], sides[0]}, std::move(*runs)};
    }
    // Merges the runs around zero-length ones, so that equal masks have equal runs.
    std::partial_sum(runs->begin(), runs->end(), runs->begin());
    return MakeMaskFromTransitions(std::move(*runs), {sides[1], sides[0]});
  }

  // Derives the fields that depend on the complete entry and its image.
  void FinalizeEntry(AnnotationEntry& entry, AnnotatedImage& image) const {
    Annotation& annotation = entry.annotation;
    CheckBoxCount(image.annotations.size() + 1, file_);
    annotation.category = ResolveCategory(entry.class_id);
    if (entry.rotation_deg != 0 && !entry.has_segmentation) {
      annotation.box = ComputeRotatedBounds(annotation.box, entry.rotation_deg);
      if (const char* error_message = GetBoxError(annotation.box)) ThrowInputError(error_message);
      annotation.stated_area.reset();
    }
    if (annotation.mask) {
      const cv::Size size = annotation.mask->size;
      if (image.size.empty()) image.size = size;
      if (image.size != size) {
        ThrowInputError(fmt::format("its mask is {}×{} px, but its image is {}×{}", size.width,
                                    size.height, image.size.width, image.size.height));
      }
    }
    if (options_.masks || !entry.has_box) {
      if (annotation.mask || !entry.polygons.empty()) {
        if (const char* error_message = GetMaskSizeError(image.size))
          ThrowInputError(error_message);
      }
      for (const Polygon& polygon : entry.polygons) {
        Mask part = FillPolygon(polygon, image.size);
        annotation.mask =
            annotation.mask ? ComputeMaskUnion(*annotation.mask, part) : std::move(part);
      }
    }
    if (!entry.has_box) {
      if (!annotation.mask) ThrowInputError("it has neither a \"bbox\" nor a \"segmentation\"");
      annotation.box = ComputeMaskBounds(*annotation.mask);
    }
    if (!options_.masks && annotation.mask) {
      if (!entry.has_box) annotation.stated_area = GetAnnotationArea(annotation);
      annotation.mask.reset();
    }
    if (annotation.track_id && *annotation.track_id < 0) annotation.track_id.reset();
  }

  // The index of the class, or its number where the file lists no classes.
  [[nodiscard]] int ResolveCategory(std::optional<int64_t> id) const {
    const auto& ids = dataset_.class_ids;
    if (!id) {
      if (ids.size() > 1) ThrowInputError("it has no \"category_id\"");
      return ids.empty() ? 1 : 0;
    }
    if (ids.empty()) {
      if (!std::in_range<int>(*id))
        ThrowInputError(fmt::format("its category_id {} is too large", *id));
      return static_cast<int>(*id);
    }
    const auto match = std::ranges::lower_bound(ids, *id);
    if (match == ids.end() || *match != *id) {
      ThrowInputError(fmt::format("its category_id {} is not among the \"categories\"", *id));
    }
    return static_cast<int>(match - ids.begin());
  }

  const fs::path& file_;
  const ReadOptions& options_;
  std::string text_;
  // The parse position, for error messages.
  const char* position_;
  std::string_view list_name_;
  int64_t entry_number_ = 0;
  std::string_view key_;

  Dataset dataset_;
  std::map<int64_t, std::string> class_names_;
  std::set<std::string> supercategories_;
  bool has_root_category_ = false;
  // By id: the image index, and for annotations also the index within that image.
  std::unordered_map<std::string_view, size_t> image_indices_;
  std::unordered_map<std::string_view, std::pair<size_t, size_t>> annotation_indices_;
  std::vector<double> numbers_;
  int64_t cvat_mask_count_ = 0;
};

}  // namespace

Dataset ReadCoco(const fs::path& file, const ReadOptions& options) {
  Dataset dataset = CocoReader(file, options).Read();
  const fs::path directory = ToAbsolutePath(file).parent_path();
  const fs::path root =
      ToLowerCase(directory.filename()) == "annotations" ? directory.parent_path() : directory;
  // COCO and CVAT keep the images of annotations/instances_X.json in X/ or images/X/, and FiftyOne
  // keeps them in data/.
  const std::string stem = file.stem().string();
  const std::string split = stem.substr(stem.find('_') + 1);
  std::vector<fs::path> directories;
  for (const fs::path& parent : {directory, root}) {
    directories.append_range(std::array{parent / "images" / split, parent / split,
                                        parent / "images", parent, parent / "data"});
    if (root == directory) break;
  }
  AttachImageFiles(dataset, file, ImageRoots(root, options), std::move(directories), options);
  return dataset;
}

}  // namespace vinea
