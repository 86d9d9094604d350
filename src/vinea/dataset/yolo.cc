#include "vinea/dataset/yolo.h"

#include <fmt/ranges.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/renamed_stem_index.h"
#include "vinea/dataset/splits.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/dataset/yolo_labels.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// An image and its label file. The image file may be missing.
struct YoloItem {
  fs::path image_path;
  std::string split;
  // Empty if the image has no label file.
  fs::path label_file;
  // Whether a directory's images include none with this label file's stem.
  bool is_unmatched_label = false;
};

// `path` with its last directory component `from` replaced by `to`; empty if there is none.
fs::path ReplaceDirectoryName(const fs::path& path, std::string_view from, std::string_view to) {
  std::string text = path.string() + "/";
  const size_t position = text.rfind(fmt::format("/{}/", from));
  if (position == std::string::npos) return {};
  text.pop_back();
  return text.replace(position + 1, from.size(), to);
}

// Empty if the image has none.
fs::path FindLabelFile(const fs::path& image_path) {
  const fs::path adjacent_file = std::string(RemoveImageExtension(image_path.native())) + ".txt";
  if (fs::path separate_file = ReplaceDirectoryName(adjacent_file, "images", "labels");
      IsFile(separate_file))
    return separate_file;
  return IsFile(adjacent_file) ? adjacent_file : fs::path();
}

bool HasAdjacentLabelFiles(const fs::path& directory) {
  return std::ranges::any_of(ListImageFiles(directory), [](const fs::path& image) {
    return IsFile(fs::path(image).replace_extension(".txt")) ||
           IsFile(fs::path(image).replace_extension(".TXT"));
  });
}

bool IsLabelFile(const fs::path& file) {
  TextRowReader rows(file);
  return !rows.ReadNextRow() || (rows.GetFields().size() >= 5 && ParseNumber(rows.GetFields()[0]));
}

// Adds the label files of `directory` that match no image in `items`.
void AddLabelFiles(const fs::path& directory, const std::string& split,
                   const std::set<fs::path>& matched_stems, std::vector<YoloItem>& items) {
  for (const fs::path& file : ListFiles(directory, ".txt")) {
    const fs::path stem = fs::path(file).replace_extension();
    const bool has_images = !matched_stems.empty();
    if (file.filename() == "classes.txt" ||
        (file.extension() == ".txt" && matched_stems.contains(stem)) ||
        (has_images && (ReadLines(file).empty() || !IsLabelFile(file)))) {
      continue;
    }
    items.push_back({stem, split, file, has_images});
  }
}

void AddLabelFilesRecursively(const fs::path& directory, const std::string& split,
                              const std::set<fs::path>& matched_stems,
                              std::vector<YoloItem>& items) {
  AddLabelFiles(directory, split, matched_stems, items);
  for (const fs::path& subdirectory : ListSubdirectories(directory)) {
    if (!fs::is_symlink(subdirectory))
      AddLabelFilesRecursively(subdirectory, split, matched_stems, items);
  }
}

void AddDirectory(const fs::path& directory, const std::string& split,
                  std::vector<YoloItem>& items) {
  std::set<fs::path> matched_stems;
  for (const fs::path& image_path : ListImagesRecursively(directory)) {
    items.push_back({image_path, split, FindLabelFile(image_path)});
    const fs::path stem = RemoveImageExtension(image_path.native());
    matched_stems.insert({stem, ReplaceDirectoryName(stem, "images", "labels")});
  }
  const fs::path labels = ReplaceDirectoryName(directory, "images", "labels");
  if (IsDirectory(labels)) {
    AddLabelFilesRecursively(labels, split, matched_stems, items);
    return;
  }
  AddLabelFiles(directory, split, matched_stems, items);
  // The images are divided into splits, and their label files are not.
  if (!matched_stems.empty() && labels.parent_path().filename() == "labels") {
    AddLabelFiles(labels.parent_path(), "", matched_stems, items);
  }
}

// Assigns each unmatched label file to the one unlabeled image that a tool renamed it from.
// Throws InputError for the rest, unless their images are among `known_images`.
void PairUnmatchedLabels(std::vector<YoloItem>& items, const ImageIndex& known_images) {
  std::vector<YoloItem*> unlabeled_items;
  std::vector<std::string> stems;
  for (YoloItem& item : items) {
    if (!item.label_file.empty()) continue;
    unlabeled_items.push_back(&item);
    stems.push_back(item.image_path.stem());
  }
  const RenamedStemIndex index(stems);
  std::vector<std::string> unpaired_files;
  for (YoloItem& label : items) {
    if (!label.is_unmatched_label) continue;
    std::vector<size_t> matches = index.FindMatches(label.image_path.filename());
    std::erase_if(matches, [&](size_t match) {
      return !label.split.empty() && unlabeled_items[match]->split != label.split;
    });
    if (matches.empty() && known_images.Find(label.image_path.native()) != nullptr) {
      label.is_unmatched_label = false;
    } else if (matches.size() == 1 && unlabeled_items[matches[0]]->label_file.empty()) {
      unlabeled_items[matches[0]]->label_file = label.label_file;
    } else {
      if (matches.size() == 1) unpaired_files.push_back(unlabeled_items[matches[0]]->label_file);
      unpaired_files.push_back(label.label_file);
    }
  }
  if (!unpaired_files.empty()) {
    constexpr int kMaxListedFiles = 5;
    throw InputError(
        "{}{}: these label files match no image unambiguously; give each the stem of its image, "
        "or remove it",
        fmt::join(unpaired_files | std::views::take(kMaxListedFiles), ", "),
        unpaired_files.size() > kMaxListedFiles
            ? fmt::format(" and {} more", unpaired_files.size() - kMaxListedFiles)
            : "");
  }
  std::erase_if(items, [](const YoloItem& item) { return item.is_unmatched_label; });
}

// Returns whether the list is WGISD's.
bool AddList(const fs::path& file, const std::string& split, std::vector<YoloItem>& items) {
  const fs::path directory = ToAbsolutePath(file).parent_path();
  std::map<std::string, fs::path, std::less<>> by_stem;
  for (const fs::path& image_path : ListImagesRecursively(directory / "data")) {
    by_stem.emplace(image_path.stem().string(), image_path);
  }
  bool is_wgisd = false;
  for (TextRowReader rows(file); rows.ReadNextRow();) {
    const std::string name = ToForwardSlashes(rows.GetText());
    if (const auto entry = by_stem.find(RemoveImageExtension(name)); entry != by_stem.end()) {
      items.push_back({entry->second, split, FindLabelFile(entry->second)});
      is_wgisd = true;
      continue;
    }
    // Darknet's paths are relative to the parent directory, and CVAT's assume that this one is
    // named data.
    const std::vector<fs::path> candidates = {
        directory / name, directory.parent_path() / name,
        directory / (name.starts_with("data/") ? name.substr(5) : "data/" + name)};
    auto candidate = std::ranges::find_if(candidates, IsFile);
    if (candidate == candidates.end()) {
      candidate = std::ranges::find_if(
          candidates, [](const auto& path) { return !FindLabelFile(path).empty(); });
    }
    if (candidate == candidates.end()) {
      rows.ThrowInputError(
          fmt::format("there is no image {:?} in {} or its data/ directory; add the image or "
                      "remove the line",
                      name.substr(0, 200), directory.string()));
    }
    const fs::path image_path = candidate->lexically_normal();
    items.push_back({image_path, split, FindLabelFile(image_path)});
  }
  return is_wgisd;
}

std::vector<std::string> ReadClassNames(const fs::path& directory) {
  for (const char* name : {"obj.names", "classes.txt", "labels/classes.txt", "classes.names",
                           "train/_darknet.labels", "_darknet.labels"}) {
    if (IsFile(directory / name)) return ReadLines(directory / name);
  }
  return {};
}

// Finds the images of label files that came without them.
class KnownImageIndex {
 public:
  explicit KnownImageIndex(std::span<const AnnotatedImage> images)
      : images_(images), by_name_(images), by_renamed_stem_(ListStems(images)) {}

  // Returns null unless exactly one image matches.
  [[nodiscard]] const AnnotatedImage* FindImage(const fs::path& path) const {
    if (const AnnotatedImage* image = by_name_.Find(path.native())) return image;
    const std::vector<size_t> matches = by_renamed_stem_.FindMatches(path.filename());
    return matches.size() == 1 ? &images_[matches[0]] : nullptr;
  }

 private:
  static std::vector<std::string> ListStems(std::span<const AnnotatedImage> images) {
    std::vector<std::string> stems;
    for (const AnnotatedImage& image : images) stems.emplace_back(GetImageStem(image.name));
    return stems;
  }

  std::span<const AnnotatedImage> images_;
  ImageIndex by_name_;
  RenamedStemIndex by_renamed_stem_;
};

// What a dataset states about all its items.
struct YoloMetadata {
  // Named in errors.
  fs::path source;
  fs::path root;
  ImageRoots image_roots;
  std::vector<std::string> classes;
  size_t keypoint_column_count = 0;
};

AnnotatedImage ReadItem(const YoloItem& item, const YoloMetadata& metadata,
                        const KnownImageIndex& known_index) {
  AnnotatedImage image{.name = item.image_path.filename().string(), .split = item.split};
  if (IsImageFile(item.image_path) && IsFile(item.image_path)) {
    metadata.image_roots.CheckPath(item.image_path, metadata.source);
    image.path = item.image_path;
    image.size = ReadImageHeader(item.image_path).upright_size;
  } else if (const AnnotatedImage* known_image = known_index.FindImage(item.image_path)) {
    image.name = fs::path(known_image->name).filename().string();
    image.path = known_image->path;
    image.size = known_image->size;
    image.storage = known_image->storage;
  }
  if (image.size.empty()) {
    throw InputError(
        "{}: its image is missing, and YOLO's normalized coordinates need its size; add "
        "the image, or name the directory that has it with `vinea convert --images`",
        (item.label_file.empty() ? item.image_path : item.label_file).string());
  }
  return image;
}

Dataset ReadItems(std::vector<YoloItem> items, const YoloMetadata& metadata,
                  const ReadOptions& options) {
  std::set<fs::path> seen;
  std::erase_if(items, [&](const YoloItem& item) { return !seen.insert(item.image_path).second; });
  const KnownImageIndex known_index(options.known_images);
  PairUnmatchedLabels(items, ImageIndex(options.known_images));
  std::map<fs::path, int> file_name_counts;
  std::vector<fs::path> label_files;
  for (const YoloItem& item : items) {
    ++file_name_counts[item.image_path.filename()];
    if (!item.label_file.empty()) label_files.push_back(item.label_file);
  }
  const YoloRowLayout layout = InferYoloRowLayout(label_files, metadata.keypoint_column_count);

  Dataset dataset{.classes = metadata.classes, .format = LabelFormat::kYolo};
  int last_class = 0;
  for (const YoloItem& item : items) {
    AnnotatedImage& image = dataset.images.emplace_back(ReadItem(item, metadata, known_index));
    image.id = std::ssize(dataset.images);
    if (file_name_counts[item.image_path.filename()] > 1) {
      const fs::path relative_path = item.image_path.lexically_relative(metadata.root);
      image.name =
          (*relative_path.begin() == ".." ? item.image_path.relative_path() : relative_path)
              .string();
    }
    if (item.label_file.empty()) continue;
    image.annotations =
        ReadYoloLabels(item.label_file, image.size, dataset.classes.size(), options.masks, layout);
    for (const Annotation& annotation : image.annotations) {
      last_class = std::max(last_class, annotation.category);
    }
  }
  if (dataset.classes.empty()) {
    std::vector<int64_t> numbers(last_class + 1);
    std::iota(numbers.begin(), numbers.end(), 0);
    NameNumberedClasses(dataset, numbers);
  }
  return dataset;
}

std::vector<std::string> ReadClassNames(const YAML::Node& names) {
  if (!names || names.IsNull()) return {};
  if (names.IsScalar()) return {names.as<std::string>()};
  if (names.IsSequence()) return names.as<std::vector<std::string>>();
  std::vector<std::string> classes;
  for (const auto& entry : names) {
    const int number = entry.first.as<int>();
    if (number < 0 || number > kMaxClassNumber) {
      throw YAML::Exception(entry.first.Mark(), "a class number must be from 0 to 100000");
    }
    while (std::ssize(classes) <= number)
      classes.push_back(fmt::format("class_{}", classes.size()));
    classes[number] = entry.second.as<std::string>();
  }
  return classes;
}

// Returns the product of `kpt_shape`, which is [keypoints, 2 or 3], or 0 if it is absent.
size_t ReadKeypointColumnCount(const YAML::Node& shape) {
  if (!shape || shape.IsNull()) return 0;
  const auto sizes = shape.as<std::vector<uint16_t>>();
  if (sizes.size() != 2 || (sizes[1] != 2 && sizes[1] != 3)) {
    throw YAML::Exception(shape.Mark(), "kpt_shape must be [keypoints, 2] or [keypoints, 3]");
  }
  return size_t{sizes[0]} * sizes[1];
}

// The file often has paths from another machine, or relative to a tool's own directory (Roboflow's
// ../train/images), so leading components are dropped until the path exists. Returns an empty path
// if none does. A zip file's data.yaml cannot name anything outside `archive_root`.
fs::path ResolveYamlPath(const fs::path& directory, const fs::path& stated_path,
                         const fs::path& archive_root) {
  const auto path_exists = [&](const fs::path& path) {
    if (!archive_root.empty() && !IsWithinDirectory(path, archive_root)) return false;
    return IsFile(path) || IsDirectory(path) ||
           IsDirectory(ReplaceDirectoryName(path, "images", "labels"));
  };
  // The dataset's own directory is tried first, since ../train may belong to another dataset.
  std::vector<fs::path> parts(stated_path.begin(), stated_path.end());
  std::erase_if(parts, [](const fs::path& part) { return part == ".." || part.empty(); });
  const auto join_from = [&](size_t first) {
    return ToAbsolutePath(std::accumulate(parts.begin() + static_cast<ptrdiff_t>(first),
                                          parts.end(), directory, std::divides<>()));
  };
  if (path_exists(join_from(0))) return join_from(0);
  if (path_exists(ToAbsolutePath(directory / stated_path)))
    return ToAbsolutePath(directory / stated_path);
  for (size_t first = 1; first < parts.size(); ++first) {
    if (path_exists(join_from(first))) return join_from(first);
  }
  return {};
}

}  // namespace

bool IsYoloDirectory(const fs::path& directory) {
  const auto has_labels = [](const fs::path& path) {
    // LabelMe's files may be in labels/ too.
    return IsDirectory(path / "labels") && (ListFiles(path / "labels", ".json").empty() ||
                                            !ListFiles(path / "labels", ".txt").empty());
  };
  if (std::ranges::any_of(ListSplitDirectories(directory), HasAdjacentLabelFiles) ||
      has_labels(directory) || IsFile(directory / "obj.names") ||
      std::ranges::any_of(ListSubdirectories(directory), [&](const fs::path& subdirectory) {
        return has_labels(subdirectory) && IsDirectory(subdirectory / "images");
      })) {
    return true;
  }
  if (!ListImageFiles(directory).empty()) return HasAdjacentLabelFiles(directory);
  std::vector<fs::path> files = ListFiles(directory, ".txt");
  std::erase(files, directory / "classes.txt");
  return !files.empty() && IsLabelFile(files.front());
}

Dataset ReadYoloDirectory(const fs::path& directory, const ReadOptions& options) {
  const fs::path root = ToAbsolutePath(directory);
  YoloMetadata metadata{directory, root, ImageRoots(root, options), ReadClassNames(root)};
  std::vector<YoloItem> items;
  // Either images/SPLIT, SPLIT/images, SPLIT or Darknet's obj_SPLIT_data; or else no splits.
  const bool has_images = IsDirectory(root / "images");
  for (const fs::path& subdirectory : ListSubdirectories(has_images ? root / "images" : root)) {
    const std::string name = subdirectory.filename().string();
    if (!has_images && IsDirectory(subdirectory / "labels")) {
      AddDirectory(subdirectory / "images", name, items);
    } else if (has_images ||
               (IsStandardSplit(name) && ListImageFiles(root).empty() &&
                !IsDirectory(root / "labels") && HasAdjacentLabelFiles(subdirectory))) {
      AddDirectory(subdirectory, name, items);
    } else if (name.starts_with("obj_") && name.ends_with("_data")) {
      AddDirectory(subdirectory, name.substr(4, name.size() - 9), items);
    }
  }
  if (items.empty() || (has_images && !ListImageFiles(root / "images").empty())) {
    items.clear();
    const fs::path image_directory = ReplaceDirectoryName(root, "labels", "images");
    if (has_images || IsDirectory(root / "labels")) {
      AddDirectory(root / "images", "", items);
    } else if (IsDirectory(image_directory) && ListImageFiles(root).empty()) {
      if (options.follow_external_links || !fs::is_symlink(image_directory))
        metadata.image_roots.AddRoot(image_directory);
      AddDirectory(image_directory, "", items);
    } else {
      AddDirectory(root, "", items);
    }
  }
  return ReadItems(std::move(items), metadata, options);
}

Dataset ReadYoloYaml(const fs::path& file, const ReadOptions& options) {
  const fs::path directory = ToAbsolutePath(file).parent_path();
  std::vector<YoloItem> items;
  YoloMetadata metadata{file, directory, ImageRoots(directory, options)};
  std::vector<std::string> missing_path_messages;
  std::string licence;
  try {
    const YAML::Node yaml = YAML::Load(ReadText(file));
    if (!yaml.IsMap())
      throw YAML::Exception(YAML::Mark(), "it has no keys such as train and names");
    metadata.classes = ReadClassNames(yaml["names"]);
    metadata.keypoint_column_count = ReadKeypointColumnCount(yaml["kpt_shape"]);
    // Roboflow states the terms in a section of its own.
    for (const YAML::Node& section : {yaml, yaml["roboflow"]}) {
      if (section && section.IsMap() && section["license"]) {
        AppendLicence(licence, section["license"].Scalar());
      }
    }
    const auto read_path = [](const YAML::Node& node) { return ToForwardSlashes(node.Scalar()); };
    const fs::path base = yaml["path"] ? read_path(yaml["path"]) : "";
    if (!base.empty())
      metadata.image_roots.AddRoot(ResolveYamlPath(directory, base, options.archive_root));
    for (const auto& entry : yaml) {
      // Ultralytics supports three splits; CVAT names them as its user did.
      const std::string split = entry.first.Scalar();
      if (!IsStandardSplit(split) && !entry.second.Scalar().ends_with(split + ".txt")) continue;
      std::vector<YAML::Node> sources = {entry.second};
      if (entry.second.IsSequence()) sources = entry.second.as<std::vector<YAML::Node>>();
      for (const YAML::Node& source : sources) {
        if (read_path(source).empty()) continue;
        const fs::path path =
            ResolveYamlPath(directory, base / read_path(source), options.archive_root);
        if (path.empty()) {
          missing_path_messages.push_back(
              fmt::format("{}, line {}: there is no {}{}", file.string(), source.Mark().line + 1,
                          (base / read_path(source)).string(),
                          options.archive_root.empty() ? "" : " in the zip file"));
        } else if (IsFile(path)) {
          metadata.image_roots.AddRoot(path.parent_path());
          AddList(path, split, items);
        } else {
          metadata.image_roots.AddRoot(path);
          AddDirectory(path, split, items);
        }
      }
    }
  } catch (const YAML::DeepRecursion& error) {
    throw InputError("{}: its nesting reaches the limit of {} levels, so it is no YOLO data.yaml",
                     file.string(), error.depth());
  } catch (const YAML::Exception& error) {
    throw InputError(
        "{}, line {}: cannot be read as a YOLO data.yaml ({}); check its indentation, with spaces "
        "only",
        file.string(), error.mark.line + 1, error.msg);
  }
  if (items.empty() && !missing_path_messages.empty())
    throw InputError("{}; correct the path", missing_path_messages.front());
  if (items.empty()) AddDirectory(directory / "images", "", items);
  // An image that several splits list is read once, as a training image.
  std::ranges::stable_partition(
      items, [](const YoloItem& item) { return NormalizeSplitName(item.split) == "train"; });
  Dataset dataset = ReadItems(std::move(items), metadata, options);
  dataset.licence = licence;
  for (const std::string& message : missing_path_messages)
    dataset.warnings.push_back(message + ", so it is left out.");
  return dataset;
}

Dataset ReadYoloList(const fs::path& file, const ReadOptions& options) {
  const fs::path directory = ToAbsolutePath(file).parent_path();
  std::vector<YoloItem> items;
  const bool is_wgisd = AddList(file, "", items);
  Dataset dataset = ReadItems(
      std::move(items),
      {file, directory, ImageRoots(directory, options), ReadClassNames(directory)}, options);
  if (is_wgisd) {
    dataset.format = LabelFormat::kWgisd;
    if (dataset.classes.size() == 1 && !dataset.classes_named) {
      dataset.classes = {"grape"};
      dataset.classes_named = true;
    }
  }
  return dataset;
}

}  // namespace vinea
