#include "vinea/dataset/xml_labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <ranges>
#include <sstream>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/polygon.h"
#include "vinea/dataset/shapes.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// A parsed file whose errors name the line. A value is an attribute or a child's text.
class XmlFile {
 public:
  XmlFile(fs::path file, const char* root) : file_(std::move(file)), text_(ReadFile(file_)) {
    const pugi::xml_parse_result result = document_.load_buffer(text_.data(), text_.size());
    if (!result) {
      ThrowInputErrorAtOffset(file_, text_, result.offset,
                              fmt::format("the XML is corrupt ({})", result.description()));
    }
    if (std::string_view(GetRoot().name()) != root) {
      ThrowInputError(GetRoot(), fmt::format("it should begin with <{}>", root));
    }
  }

  [[nodiscard]] const fs::path& GetPath() const { return file_; }
  [[nodiscard]] pugi::xml_node GetRoot() const { return document_.document_element(); }

  void AddAnnotation(Annotation annotation, AnnotatedImage& image) const {
    image.annotations.push_back(std::move(annotation));
    CheckBoxCount(image.annotations.size(), file_);
  }

  [[nodiscard]] static std::string ReadString(pugi::xml_node node, const char* name) {
    return std::string(TrimWhitespace(node.attribute(name).as_string(node.child_value(name))));
  }

  [[nodiscard]] double ReadNumber(pugi::xml_node node, const char* name) const {
    const std::optional<double> value = ParseNumber(ReadString(node, name));
    if (!value) {
      ThrowInputError(
          node.child(name).empty() ? node : node.child(name),
          fmt::format("{} holds {:?}, which is not a number", name, ReadString(node, name)));
    }
    return *value;
  }

  // 0 if absent.
  [[nodiscard]] int ReadInteger(pugi::xml_node node, const char* name, int max) const {
    const double value = ReadString(node, name).empty() ? 0 : ReadNumber(node, name);
    if (value < 0 || value > max) {
      ThrowInputError(node, fmt::format("{} is {}, but must be from 0 to {}", name, value, max));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] cv::Size ReadSize(pugi::xml_node node) const {
    return {ReadInteger(node, "width", kMaxImageSidePx),
            ReadInteger(node, "height", kMaxImageSidePx)};
  }

  [[nodiscard]] Box ValidateBox(pugi::xml_node node, const Box& box) const {
    if (const char* error_message = GetBoxError(box)) ThrowInputError(node, error_message);
    return box;
  }

  [[nodiscard]] Box ReadCornerBox(pugi::xml_node node, const char* left, const char* top,
                                  const char* right, const char* bottom) const {
    const cv::Point2d corner(ReadNumber(node, left), ReadNumber(node, top));
    return ValidateBox(node, {corner.x, corner.y, ReadNumber(node, right) - corner.x,
                              ReadNumber(node, bottom) - corner.y});
  }

  // A list separated by commas and semicolons.
  [[nodiscard]] std::vector<double> ReadNumberList(pugi::xml_node node, const char* name) const {
    std::string text = ReadString(node, name);
    std::ranges::replace(text, ';', ',');
    std::vector<double> numbers;
    for (const auto field : std::views::split(text, ',')) {
      const std::optional<double> value = ParseNumber(TrimWhitespace({field.begin(), field.end()}));
      if (!value) ThrowInputError(node, fmt::format("{} must be a list of numbers", name));
      numbers.push_back(*value);
    }
    return numbers;
  }

  [[noreturn]] void ThrowInputError(pugi::xml_node node, std::string_view cause) const {
    ThrowInputErrorAtOffset(file_, text_, node.offset_debug(), cause);
  }

 private:
  fs::path file_;
  std::string text_;
  pugi::xml_document document_;
};

void CollectXmlFilesRecursively(const fs::path& directory, std::vector<fs::path>& files) {
  std::ranges::move(ListFiles(directory, ".xml"), std::back_inserter(files));
  for (const fs::path& subdirectory : ListSubdirectories(directory)) {
    if (!fs::is_symlink(subdirectory)) CollectXmlFilesRecursively(subdirectory, files);
  }
}

fs::path FindVocDirectory(const fs::path& root) {
  for (const char* name : {"Annotations", "annotations"}) {
    if (IsDirectory(root / name)) return root / name;
  }
  // FiftyOne's layout.
  return ListFiles(root / "labels", ".xml").empty() ? root : root / "labels";
}

// `stem` is the file's path within the directory of VOC files, without its extension.
AnnotatedImage ReadVocFile(const fs::path& file, const std::string& stem, Dataset& dataset) {
  const XmlFile xml(file, "annotation");
  // The XML file's name is more reliable than <filename>, which is stale after images are renamed.
  const std::string stated_name = ToForwardSlashes(XmlFile::ReadString(xml.GetRoot(), "filename"));
  const std::string extension = stated_name.substr(RemoveImageExtension(stated_name).size());
  AnnotatedImage image{.name = stem + (extension.empty() ? ".jpg" : extension),
                       .size = xml.ReadSize(xml.GetRoot().child("size"))};
  // Roboflow's coordinates are 1-based.
  const double origin_px =
      XmlFile::ReadString(xml.GetRoot().child("source"), "database").starts_with("roboflow") ? 1
                                                                                             : 0;
  for (const pugi::xml_node object : xml.GetRoot().children("object")) {
    const std::string name = XmlFile::ReadString(object, "name");
    const pugi::xml_node box = object.child("bndbox");
    if (name.empty() || box.empty())
      xml.ThrowInputError(object, "an object needs a <name> and a <bndbox>");
    const std::string difficult = ToLowerCase(XmlFile::ReadString(object, "difficult"));
    Annotation annotation{.box = xml.ReadCornerBox(box, "xmin", "ymin", "xmax", "ymax") -
                                 cv::Point2d(origin_px, origin_px),
                          .category = FindOrAddClass(dataset, name),
                          .crowd = difficult == "1" || difficult == "true"};
    for (const pugi::xml_node attribute : object.child("attributes").children("attribute")) {
      if (XmlFile::ReadString(attribute, "name") != "track_id") continue;
      annotation.track_id = xml.ReadInteger(attribute, "value", INT32_MAX);
    }
    xml.AddAnnotation(std::move(annotation), image);
  }
  return image;
}

// CVAT's runs are in row-major order within the mask's box.
Mask ReadCvatMask(const XmlFile& xml, pugi::xml_node shape, cv::Size size) {
  const cv::Rect region(
      {xml.ReadInteger(shape, "left", size.width), xml.ReadInteger(shape, "top", size.height)},
      xml.ReadSize(shape));
  if (region.width > size.width || region.height > size.height) {
    xml.ThrowInputError(shape, "the mask is larger than its image");
  }
  cv::Mat1b pixels = cv::Mat1b::zeros(region.size());
  size_t pixel_index = 0;
  bool is_foreground = false;
  for (const double run : xml.ReadNumberList(shape, "rle")) {
    if (run < 0 || run > static_cast<double>(pixels.total() - pixel_index)) {
      xml.ThrowInputError(shape, "the mask is corrupt: its runs do not fit its width and height");
    }
    if (is_foreground) std::fill_n(pixels.data + pixel_index, static_cast<size_t>(run), uint8_t{1});
    pixel_index += static_cast<size_t>(run);
    is_foreground = !is_foreground;
  }
  return EncodeMask(pixels, region.tl(), size);
}

// Returns nullopt for a shape without area, such as a line.
std::optional<Annotation> ReadCvatShape(const XmlFile& xml, pugi::xml_node shape, cv::Size size) {
  const std::string_view kind = shape.name();
  const double rotation_deg =
      shape.attribute("rotation").empty() ? 0 : xml.ReadNumber(shape, "rotation");
  if (kind == "box") {
    const Box box = xml.ReadCornerBox(shape, "xtl", "ytl", "xbr", "ybr");
    return Annotation{.box = xml.ValidateBox(shape, ComputeRotatedBounds(box, rotation_deg))};
  }
  if (kind != "mask" && kind != "polygon" && kind != "ellipse") return std::nullopt;
  if (const char* error_message = GetMaskSizeError(size)) xml.ThrowInputError(shape, error_message);
  if (kind == "mask") {
    Mask mask = ReadCvatMask(xml, shape, size);
    return Annotation{.box = ComputeMaskBounds(mask), .mask = std::move(mask)};
  }
  Polygon polygon;
  if (kind == "ellipse") {
    polygon = ApproximateEllipse({xml.ReadNumber(shape, "cx"), xml.ReadNumber(shape, "cy")},
                                 {xml.ReadNumber(shape, "rx"), xml.ReadNumber(shape, "ry")},
                                 rotation_deg);
  } else {
    const std::vector<double> numbers = xml.ReadNumberList(shape, "points");
    for (size_t i = 1; i < numbers.size(); i += 2) polygon.emplace_back(numbers[i - 1], numbers[i]);
  }
  if (const char* error_message = GetPolygonError(polygon))
    xml.ThrowInputError(shape, error_message);
  return Annotation{.box = ComputePolygonBounds(polygon), .mask = FillPolygon(polygon, size)};
}

// A task or job. CVAT counts frames from 0, and numbers those of a project's tasks consecutively
// within each subset.
struct CvatTask {
  std::string video;
  std::string subset;
  bool is_video = false;
  cv::Size image_size;
  int frame_count = 0;
  int start_frame = 0;
  int frame_step = 1;
  // CVAT's number for frame 0 of this task's video.
  int64_t frame_offset = 0;
};

// By task id. The key is empty unless the file is a project's.
using CvatTasks = std::map<std::string, CvatTask>;

CvatTask ReadCvatTask(const XmlFile& xml, pugi::xml_node node) {
  // A job's size is outside its element.
  const pugi::xml_node size_parent = node.child("original_size").empty() ? node.parent() : node;
  CvatTask task{.is_video = XmlFile::ReadString(node, "mode") == "interpolation",
                .image_size = xml.ReadSize(size_parent.child("original_size")),
                .frame_count = xml.ReadInteger(node, "size", kMaxFrameNumber),
                .start_frame = xml.ReadInteger(node, "start_frame", kMaxFrameNumber - 1)};
  if (const std::string filter = XmlFile::ReadString(node, "frame_filter"); !filter.empty()) {
    const double step =
        ParseNumber(TrimWhitespace(filter.substr(filter.find('=') + 1))).value_or(0);
    if (step < 1 || step > kMaxFrameNumber) {
      xml.ThrowInputError(node,
                          fmt::format("frame_filter is {:?}, but must be such as step=10", filter));
    }
    task.frame_step = static_cast<int>(step);
  }
  return task;
}

CvatTasks ReadCvatTasks(const XmlFile& xml) {
  const pugi::xml_node meta = xml.GetRoot().child("meta");
  CvatTasks tasks;
  std::map<std::string, int64_t> subset_frame_counts;
  for (const pugi::xml_node node : meta.child("project").child("tasks").children("task")) {
    const std::string id = XmlFile::ReadString(node, "id");
    CvatTask& task = tasks[id] = ReadCvatTask(xml, node);
    task.video = "task_" + id;
    task.subset = XmlFile::ReadString(node, "subset");
    task.frame_offset = subset_frame_counts[task.subset];
    subset_frame_counts[task.subset] +=
        task.start_frame + int64_t{task.frame_step} * task.frame_count;
  }
  if (tasks.empty())
    tasks[""] = ReadCvatTask(xml, meta.child(meta.child("job").empty() ? "task" : "job"));
  return tasks;
}

const CvatTask& FindCvatTask(const XmlFile& xml, const CvatTasks& tasks, pugi::xml_node node) {
  const auto task =
      tasks.size() == 1 ? tasks.begin() : tasks.find(XmlFile::ReadString(node, "task_id"));
  if (task == tasks.end())
    xml.ThrowInputError(node, "its task_id is not among the project's tasks");
  return task->second;
}

// Converts CVAT's frame number to the 1-based number in the task's video.
int ToVideoFrame(const XmlFile& xml, pugi::xml_node node, const CvatTask& task,
                 int64_t cvat_frame) {
  const int64_t frame = cvat_frame - task.frame_offset + 1;
  if (frame < 1 || frame > kMaxFrameNumber) {
    xml.ThrowInputError(node,
                        fmt::format("frame {} is outside its task, or past the limit of {} frames",
                                    cvat_frame, kMaxFrameNumber));
  }
  return static_cast<int>(frame);
}

void AddCvatImage(const XmlFile& xml, pugi::xml_node node, const CvatTask& task, Dataset& dataset,
                  int64_t& skipped_count) {
  AnnotatedImage image{.id = std::ssize(dataset.images) + 1,
                       .name = ToForwardSlashes(XmlFile::ReadString(node, "name")),
                       .size = xml.ReadSize(node),
                       .split = XmlFile::ReadString(node, "subset")};
  if (constexpr std::string_view kFramePrefix = "frame_";
      task.is_video && image.name.starts_with(kFramePrefix)) {
    const double number =
        ParseNumber(GetImageStem(image.name.substr(kFramePrefix.size()))).value_or(-1);
    if (number >= 0 && number < INT32_MAX) {
      image.video = task.video;
      image.frame = ToVideoFrame(xml, node, task, static_cast<int64_t>(number));
    }
  }
  ShapeGrouper grouper(image, xml.GetPath());
  for (const pugi::xml_node shape : node.children()) {
    std::optional<Annotation> part = ReadCvatShape(xml, shape, image.size);
    if (!part) {
      ++skipped_count;
      continue;
    }
    part->category = FindOrAddClass(dataset, XmlFile::ReadString(shape, "label"));
    const int group_id = xml.ReadInteger(shape, "group_id", INT32_MAX);
    grouper.AddShape(std::move(*part),
                     group_id > 0 ? std::optional<int64_t>(group_id) : std::nullopt);
  }
  dataset.images.push_back(std::move(image));
}

void AddCvatTracks(const XmlFile& xml, const CvatTasks& tasks, Dataset& dataset,
                   int64_t& skipped_count) {
  // By video and frame.
  std::map<std::pair<std::string_view, int>, AnnotatedImage> images;
  const auto get_image = [&](pugi::xml_node node, const CvatTask& task,
                             int64_t cvat_frame) -> AnnotatedImage& {
    const int frame = ToVideoFrame(xml, node, task, cvat_frame);
    const auto [entry, is_new] = images.try_emplace({task.video, frame});
    if (std::ssize(images) > kMaxFrameNumber) {
      xml.ThrowInputError(
          node, fmt::format("the tasks are past the limit of {} frames", kMaxFrameNumber));
    }
    if (is_new) {
      entry->second = {.id = tasks.size() == 1 ? frame : std::ssize(images),
                       .name = fmt::format("frame_{:06}.png", cvat_frame),
                       .size = task.image_size,
                       .video = task.video,
                       .frame = frame,
                       .split = task.subset};
    }
    return entry->second;
  };
  for (const CvatTask& task : std::views::values(tasks)) {
    for (int64_t i = 0; i < task.frame_count; ++i) {
      get_image(xml.GetRoot(), task, task.frame_offset + task.start_frame + i * task.frame_step);
    }
  }
  for (const pugi::xml_node track : xml.GetRoot().children("track")) {
    const CvatTask& task = FindCvatTask(xml, tasks, track);
    for (const pugi::xml_node shape : track.children()) {
      if (shape.attribute("outside").as_bool()) continue;
      std::optional<Annotation> annotation = ReadCvatShape(xml, shape, task.image_size);
      if (!annotation) {
        ++skipped_count;
        continue;
      }
      annotation->category = FindOrAddClass(dataset, XmlFile::ReadString(track, "label"));
      annotation->track_id = int64_t{xml.ReadInteger(track, "id", INT32_MAX)} + 1;
      xml.AddAnnotation(std::move(*annotation),
                        get_image(shape, task, xml.ReadInteger(shape, "frame", INT32_MAX)));
    }
  }
  dataset.images.append_range(images | std::views::values | std::views::as_rvalue);
}

}  // namespace

std::vector<fs::path> ListVocFiles(const fs::path& directory) {
  std::vector<fs::path> files;
  if (const fs::path subdirectory = FindVocDirectory(directory); subdirectory != directory) {
    CollectXmlFilesRecursively(subdirectory, files);
    return files;
  }
  // Cameras write XML sidecar files beside images.
  files = ListFiles(directory, ".xml");
  std::erase_if(files,
                [](const fs::path& file) { return !ReadFile(file).contains("<annotation"); });
  return files;
}

Dataset ReadVoc(const fs::path& directory, const ReadOptions& options) {
  const fs::path root = ToAbsolutePath(directory);
  Dataset dataset{.format = LabelFormat::kVoc};
  if (IsFile(root / "labelmap.txt")) {
    for (const std::string& line : ReadLines(root / "labelmap.txt")) {
      // Three fields follow the name, which may have colons of its own.
      std::string name = line;
      for (int field = 0; field < 3; ++field) name = name.substr(0, name.rfind(':'));
      if (!name.starts_with('#') && name != "background") FindOrAddClass(dataset, name);
    }
  }
  const size_t listed_class_count = dataset.classes.size();
  std::map<std::string, std::string> splits;
  for (const fs::path& list : ListFiles(root / "ImageSets" / "Main", ".txt")) {
    // The other lists are unions of these, or say which images show one class.
    const std::string split = list.stem().string();
    if (split == "trainval" || split.contains('_')) continue;
    for (const std::string& stem : ReadLines(list)) splits.emplace(stem, split);
  }
  for (const fs::path& file : ListVocFiles(root)) {
    const std::string stem =
        file.lexically_relative(FindVocDirectory(root)).replace_extension().string();
    AnnotatedImage image = ReadVocFile(file, stem, dataset);
    image.id = std::ssize(dataset.images) + 1;
    image.split = splits[stem];
    dataset.images.push_back(std::move(image));
  }
  if (listed_class_count > 0 && dataset.classes.size() > listed_class_count) {
    dataset.warnings.push_back(fmt::format(
        "{}: labelmap.txt lacks classes that the labels use, such as {:?}; they are added.",
        directory.string(), dataset.classes[listed_class_count]));
  }
  ImageRoots roots(root, options);
  // For a `directory` that is Annotations/ itself.
  const fs::path sibling_images = root.parent_path() / "JPEGImages";
  if (!fs::is_symlink(sibling_images)) roots.AddRoot(sibling_images);
  AttachImageFiles(dataset, directory, roots,
                   {root / "JPEGImages", root / "images", root, root / "data", sibling_images},
                   options);
  return dataset;
}

std::string FormatVocLabels(const AnnotatedImage& image, const std::vector<std::string>& classes) {
  const auto add_child = [](pugi::xml_node parent, const char* child, const auto& value) {
    parent.append_child(child).text().set(fmt::format("{}", value).c_str());
  };
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("annotation");
  add_child(root, "filename", image.name);
  const pugi::xml_node size = root.append_child("size");
  add_child(size, "width", image.size.width);
  add_child(size, "height", image.size.height);
  add_child(size, "depth", 3);
  for (const Annotation& annotation : image.annotations) {
    pugi::xml_node object = root.append_child("object");
    add_child(object, "name", classes.at(annotation.category));
    add_child(object, "difficult", annotation.crowd ? 1 : 0);
    const pugi::xml_node box = object.append_child("bndbox");
    add_child(box, "xmin", annotation.box.x);
    add_child(box, "ymin", annotation.box.y);
    add_child(box, "xmax", annotation.box.br().x);
    add_child(box, "ymax", annotation.box.br().y);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

Dataset ReadCvatXml(const fs::path& file, const ReadOptions& options) {
  const XmlFile xml(file, "annotations");
  Dataset dataset{.format = LabelFormat::kCvat};
  const pugi::xml_node labels = xml.GetRoot().child("meta").find_node(
      [](pugi::xml_node node) { return std::string_view(node.name()) == "labels"; });
  for (const pugi::xml_node label : labels.children("label")) {
    FindOrAddClass(dataset, XmlFile::ReadString(label, "name"));
  }
  int64_t skipped_count = 0;
  const CvatTasks tasks = ReadCvatTasks(xml);
  for (const pugi::xml_node image : xml.GetRoot().children("image")) {
    const bool has_task = !image.attribute("task_id").empty() || tasks.size() == 1;
    AddCvatImage(xml, image, has_task ? FindCvatTask(xml, tasks, image) : CvatTask(), dataset,
                 skipped_count);
  }
  const bool lists_images = !dataset.images.empty();
  if (!lists_images) AddCvatTracks(xml, tasks, dataset, skipped_count);
  if (skipped_count > 0) {
    dataset.warnings.push_back(
        fmt::format("{}: {} shapes are not boxes, polygons, ellipses or masks, and are left out.",
                    file.string(), skipped_count));
  }
  for (AnnotatedImage& image : dataset.images) {
    for (Annotation& annotation : image.annotations) {
      if (!options.masks) annotation.mask.reset();
    }
  }
  const fs::path root = ToAbsolutePath(file).parent_path();
  // Datumaro keeps the images of SPLIT.xml in images/SPLIT/, and FiftyOne keeps them in data/.
  std::vector<fs::path> directories = {root / "images" / file.stem(), root / "images", root,
                                       root / "data"};
  if (const std::vector<fs::path> subsets = ListSubdirectories(root / "images");
      subsets.size() == 1 &&
      std::ranges::all_of(dataset.images, &std::string::empty, &AnnotatedImage::split)) {
    directories.push_back(subsets.front());
  }
  AttachImageFiles(dataset, file, ImageRoots(root, options), std::move(directories), options);
  // A frame that was deleted in CVAT is exported without an image and without shapes.
  if (!lists_images &&
      !std::ranges::all_of(dataset.images, &fs::path::empty, &AnnotatedImage::path)) {
    std::erase_if(dataset.images, [](const AnnotatedImage& image) {
      return image.path.empty() && image.annotations.empty();
    });
  }
  return dataset;
}

}  // namespace vinea
