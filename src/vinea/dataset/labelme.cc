#include "vinea/dataset/labelme.h"

extern "C" {
#include <libavutil/base64.h>
}

#include <algorithm>
#include <map>
#include <opencv2/imgcodecs.hpp>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/shapes.h"
#include "vinea/dataset/temporary_directory.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/media/image_file.h"
#include "vinea/media/image_header.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

bool IsLabelDirectory(const fs::path& directory) {
  const std::string name = ToLowerCase(directory.filename());
  return name == "labels" || name == "annotations";
}

// Empty if `text` is not base64.
std::string DecodeBase64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = av_base64_decode(reinterpret_cast<uint8_t*>(bytes.data()), text.c_str(),
                                    cv::saturate_cast<int>(bytes.size()));
  bytes.resize(std::max(size, 0));
  return bytes;
}

// LabelMe writes null for an unset field.
template <typename Value>
Value GetField(const Json& object, const char* key, const Value& default_value) {
  const auto field = object.find(key);
  return field == object.end() || field->is_null() ? default_value : field->get<Value>();
}

class LabelMeReader {
 public:
  LabelMeReader(fs::path source, const ReadOptions& options)
      : source_(std::move(source)), options_(&options) {}

  Dataset ReadFiles(const std::vector<fs::path>& files) && {
    const fs::path directory = ToAbsolutePath(files.front()).parent_path();
    const fs::path root = IsLabelDirectory(directory) ? directory.parent_path() : directory;
    const ImageRoots roots(root, *options_);
    for (const fs::path& image : ListImageFiles(directory)) {
      adjacent_images_.emplace(image.stem(), image.filename());
    }
    for (const fs::path& file : files) {
      file_ = file;
      const Json json = ParseJson(ReadText(file), file);
      if (!json.is_object()) ThrowInputError("the JSON is corrupt or truncated; save it again");
      try {
        AnnotatedImage& image = dataset_.images.emplace_back(ReadImage(json, roots));
        ReadShapes(json.at("shapes"), image);
      } catch (const Json::exception& error) {
        ThrowInputError(fmt::format("a field is not in LabelMe's format ({})", error.what()));
      }
    }
    if (skipped_shape_count_ > 0) {
      dataset_.warnings.push_back(
          fmt::format("{}: {} shapes are points or lines, which have no area, and are left out.",
                      source_.string(), skipped_shape_count_));
    }
    AttachImageFiles(dataset_, source_, roots, {directory, root / "images", root}, *options_);
    for (const AnnotatedImage& image : dataset_.images) adjacent_images_.erase(image.path.stem());
    if (IsDirectory(source_) && !adjacent_images_.empty()) {
      dataset_.warnings.push_back(
          fmt::format("{}: {} images, such as {}, have no LabelMe file and are left out.",
                      source_.string(), adjacent_images_.size(), adjacent_images_.begin()->second));
    }
    return std::move(dataset_);
  }

 private:
  [[noreturn]] void ThrowInputError(std::string_view cause) const {
    throw InputError("{}: {}", file_.string(), cause);
  }

  AnnotatedImage ReadImage(const Json& json, const ImageRoots& roots) {
    const auto read_side = [&](const char* key) {
      const double side_px = GetField(json, key, 0.0);
      if (side_px < 0 || side_px > kMaxImageSidePx) {
        ThrowInputError(
            fmt::format("{} is {}, but must be from 0 to {}", key, side_px, kMaxImageSidePx));
      }
      return static_cast<int>(side_px);
    };
    AnnotatedImage image{.id = std::ssize(dataset_.images) + 1,
                         .name = ToForwardSlashes(GetField<std::string>(json, "imagePath", "")),
                         .size = {read_side("imageWidth"), read_side("imageHeight")}};
    // `imagePath` is not updated when the files are renamed.
    const std::string stem = file_.stem();
    if (GetImageStem(image.name) != stem && adjacent_images_.contains(stem)) {
      image.name = adjacent_images_[stem];
    }
    fs::path path = ToAbsolutePath(file_.parent_path() / image.name);
    if (!IsFile(path) || !roots.ContainsPath(path)) path = ExtractEmbeddedImage(json, image);
    if (image.size.empty() && !path.empty()) image.size = ReadImageHeader(path).upright_size;
    return image;
  }

  // Returns the new `image.path`, which is empty if the file has no `imageData`.
  fs::path ExtractEmbeddedImage(const Json& json, AnnotatedImage& image) {
    const std::string bytes = DecodeBase64(GetField<std::string>(json, "imageData", ""));
    if (bytes.empty()) return {};
    if (!temporary_directory_) temporary_directory_ = CreateTemporaryDirectory();
    image.name = file_.stem().string() + (IsJpeg(bytes) ? ".jpg" : ".png");
    image.path = *temporary_directory_ / image.name;
    image.storage = temporary_directory_;
    WriteFileAtomically(image.path, bytes);
    return image.path;
  }

  // LabelMe's labels are typed for each shape, so letter case and outer spaces are ignored.
  int FindOrAddLabel(std::string_view label) {
    const std::string name(TrimWhitespace(label));
    const auto [entry, is_new] = class_indices_.try_emplace(ToLowerCase(name));
    if (is_new) entry->second = FindOrAddClass(dataset_, name);
    return entry->second;
  }

  void ReadShapes(const Json& shapes, AnnotatedImage& image) {
    ShapeGrouper grouper(image, file_);
    for (const Json& shape : shapes) {
      std::optional<Annotation> annotation = ReadShape(shape, image.size);
      if (!annotation) {
        ++skipped_shape_count_;
        continue;
      }
      annotation->category = FindOrAddLabel(shape.at("label").get<std::string>());
      if (!options_->masks) annotation->mask.reset();
      const Json group_id = GetField(shape, "group_id", Json());
      grouper.AddShape(std::move(*annotation), group_id.is_number_integer()
                                                   ? std::optional(group_id.get<int64_t>())
                                                   : std::nullopt);
    }
  }

  // Returns nullopt for a shape without area.
  [[nodiscard]] std::optional<Annotation> ReadShape(const Json& shape, cv::Size size) const {
    const auto type = GetField<std::string>(shape, "shape_type", "polygon");
    if (type.starts_with("point") || type.starts_with("line")) return std::nullopt;
    Polygon points;
    for (const Json& point : shape.at("points")) {
      points.emplace_back(point.at(0).get<double>(), point.at(1).get<double>());
    }
    if (points.size() < 2) return std::nullopt;
    if (type == "circle") {
      const double radius = cv::norm(points[1] - points[0]);
      points = ApproximateEllipse(points[0], {radius, radius}, 0);
    }
    if (const char* error_message = GetPolygonError(points)) ThrowInputError(error_message);
    const Box bounds = ComputePolygonBounds(points);
    if (type == "rectangle") return Annotation{.box = bounds};
    if (const char* error_message = GetMaskSizeError(size)) ThrowInputError(error_message);
    if (type != "mask") return Annotation{.box = bounds, .mask = FillPolygon(points, size)};

    // The PNG covers the shape's bounds only.
    std::string png = DecodeBase64(shape.at("mask").get<std::string>());
    const std::optional<ImageHeader> header = ParseImageHeader(png);
    cv::Mat pixels;
    if (header && GetMaskSizeError(header->upright_size) == nullptr) {
      pixels = cv::imdecode(cv::Mat(1, static_cast<int>(png.size()), CV_8U, png.data()),
                            cv::IMREAD_GRAYSCALE);
    }
    if (pixels.empty()) ThrowInputError("a shape's \"mask\" is not a PNG image in base64");
    Mask mask = EncodeMask(pixels, {static_cast<int>(bounds.x), static_cast<int>(bounds.y)}, size);
    return Annotation{.box = ComputeMaskBounds(mask), .mask = std::move(mask)};
  }

  fs::path source_;
  const ReadOptions* options_;
  fs::path file_;
  // As in VOC, each image has a label file and no id.
  Dataset dataset_{.format = LabelFormat::kVoc};
  // The file names of the images in the label files' directory, by stem.
  std::map<std::string, std::string> adjacent_images_;
  // By lower-case name.
  std::map<std::string, int> class_indices_;
  std::shared_ptr<const fs::path> temporary_directory_;
  int64_t skipped_shape_count_ = 0;
};

}  // namespace

std::vector<fs::path> ListLabelMeFiles(const fs::path& path) {
  std::vector<fs::path> files = IsDirectory(path) ? ListFiles(path, ".json") : std::vector{path};
  std::erase_if(files, [](const fs::path& file) {
    if (!IsFile(file)) return true;
    const std::string text = ReadFile(file);
    return !text.contains("\"shapes\"") ||
           (!text.contains("\"imagePath\"") && !text.contains("\"shape_type\""));
  });
  for (const fs::path& directory : ListSubdirectories(path)) {
    if (files.empty() && IsLabelDirectory(directory) && !fs::is_symlink(directory)) {
      files = ListLabelMeFiles(directory);
    }
  }
  return files;
}

Dataset ReadLabelMe(const fs::path& path, const ReadOptions& options) {
  const std::vector<fs::path> files = ListLabelMeFiles(path);
  if (files.empty()) throw InputError("{}: has no LabelMe files", path.string());
  return LabelMeReader(path, options).ReadFiles(files);
}

}  // namespace vinea
