#include "vinea/dataset/io.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/cvat_crowds.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/labelme.h"
#include "vinea/dataset/mot.h"
#include "vinea/dataset/splits.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/dataset/xml_labels.h"
#include "vinea/dataset/yolo.h"
#include "vinea/dataset/zip.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Reads the labels in the detected format; null if no format was detected.
using Reader = std::function<Dataset(const ReadOptions&)>;

Reader DetectFormat(const fs::path& path);

using ReadFunction = Dataset (*)(const fs::path&, const ReadOptions&);
// Each file with the name of the split that it holds.
using SplitFiles = std::vector<std::pair<std::string, fs::path>>;

Reader BindReader(ReadFunction read, const fs::path& path) {
  return [read, path](const ReadOptions& options) { return read(path, options); };
}

Reader BindSplitReader(ReadFunction read, SplitFiles files) {
  return [read, files = std::move(files)](const ReadOptions& options) {
    Dataset dataset;
    for (const auto& [split, file] : files) {
      Dataset part = read(file, options);
      for (AnnotatedImage& image : part.images) {
        if (files.size() > 1 || (image.split.empty() && IsStandardSplit(split)))
          image.split = split;
      }
      AppendDataset(dataset, std::move(part));
    }
    // The caller names the directory instead.
    dataset.source.clear();
    return dataset;
  };
}

// Throws InputError if `file` is in an annotation tool's own format, which is not read.
void CheckForUnsupportedExport(const fs::path& file) {
  const std::string text = ReadFile(file);
  const auto contains_any = [&](std::initializer_list<std::string_view> keys) {
    return std::ranges::any_of(keys, [&](std::string_view key) { return text.contains(key); });
  };
  if (text.contains("\"images\"") && text.contains("\"categories\"")) return;
  const char* tool = nullptr;
  if (contains_any({"shape_attributes", "file_attributes", "_via_", "\"vid_list\""})) {
    tool = "VIA (VGG Image Annotator)";
  } else if (contains_any({"original_width", "completed_by", "lead_time", "/data/upload/"})) {
    tool = "Label Studio";
  } else {
    return;
  }
  throw InputError(
      "{0}: is in the native format of {1}, which is not read; export the labels from {1} as COCO",
      file.string(), tool);
}

Dataset ReadJsonLabels(const fs::path& file, const ReadOptions& options) {
  try {
    return ReadCoco(file, options);
  } catch (const InputError&) {
    // Tested only now, so that a large COCO file is read once.
    if (!ListLabelMeFiles(file).empty()) return ReadLabelMe(file, options);
    CheckForUnsupportedExport(file);
    throw;
  }
}

Dataset ReadZip(const fs::path& file, const ReadOptions& options) {
  const auto extracted_directory = ExtractZip(file);
  fs::path root = *extracted_directory;
  // The archive of a directory has that directory as its only top-level entry.
  for (fs::path directory = root;
       !DetectFormat(directory) && ListSubdirectories(directory).size() == 1;) {
    directory = ListSubdirectories(directory).front();
    if (DetectFormat(directory) || !ListFiles(directory, ".json").empty()) root = directory;
  }
  const auto restore_archive_path = [&](std::string text) {
    const std::string& extracted_path = extracted_directory->native();
    for (size_t position = 0; (position = text.find(extracted_path, position)) != std::string::npos;
         ++position) {
      text.replace(position, extracted_path.size(), file.string());
    }
    return text;
  };
  try {
    ReadOptions archive_options = options;
    archive_options.archive_root = *extracted_directory;
    Dataset dataset = ReadDataset(root, archive_options);
    dataset.source = restore_archive_path(dataset.source);
    std::ranges::transform(dataset.warnings, dataset.warnings.begin(), restore_archive_path);
    for (AnnotatedImage& image : dataset.images) {
      if (!image.storage) image.storage = extracted_directory;
      if (image.video == extracted_directory->filename()) image.video = file.stem().string();
    }
    return dataset;
  } catch (const InputError& error) {
    throw InputError("{}", restore_archive_path(error.what()));
  }
}

Dataset ReadRowsOrList(const fs::path& file, const ReadOptions& options) {
  try {
    return IsMotFile(file) ? ReadMotSequence(file, options) : ReadYoloList(file, options);
  } catch (const InputError&) {
    if (ToLowerCase(file.extension()) != ".txt") CheckForUnsupportedExport(file);
    throw;
  }
}

// CVAT writes annotations.xml, and Datumaro a file for each split.
SplitFiles FindCvatFiles(const fs::path& directory) {
  if (IsFile(directory / "annotations.xml")) return {{"", directory / "annotations.xml"}};
  SplitFiles files;
  for (const fs::path& file : ListFiles(directory, ".xml")) {
    if (!ReadFile(file).contains("<annotations>")) break;
    files.emplace_back(file.stem(), file);
  }
  return files;
}

SplitFiles FindCocoFiles(const fs::path& directory) {
  constexpr std::string_view kInstancesPrefix = "instances_";
  constexpr const char* kRoboflowFileName = "_annotations.coco.json";
  for (const char* name : {"annotations.json", "labels/annotations.json", kRoboflowFileName}) {
    if (IsFile(directory / name)) return {{"", directory / name}};
  }
  SplitFiles files;
  for (const fs::path& file : ListFiles(directory / "annotations", ".json")) {
    const std::string stem = file.stem().string();
    if (stem.starts_with(kInstancesPrefix))
      files.emplace_back(stem.substr(kInstancesPrefix.size()), file);
  }
  for (const fs::path& subdirectory : ListSubdirectories(directory)) {
    if (IsFile(subdirectory / kRoboflowFileName))
      files.emplace_back(subdirectory.filename(), subdirectory / kRoboflowFileName);
  }
  if (!files.empty()) return files;
  for (const fs::path& subdirectory : {directory, directory / "annotations"}) {
    for (const fs::path& file : ListFiles(subdirectory, ".json")) {
      if (ReadFile(file).contains("\"image_id\"")) {
        files.emplace_back(file.stem(), file);
      }
    }
  }
  return files;
}

Dataset ReadMotSequences(const fs::path& directory, const ReadOptions& options) {
  // One list of known frames cannot serve several sequences.
  ReadOptions sequence_options = options;
  sequence_options.known_images = {};
  Dataset dataset;
  for (const fs::path& sequence : ListMotSequences(directory)) {
    AppendDataset(dataset, ReadMotSequence(FindMotFile(sequence), sequence_options));
  }
  dataset.source = directory;
  return dataset;
}

Dataset ReadSplitDirectory(const fs::path& directory, const ReadOptions& options) {
  if (!options.follow_external_links && options.known_images.empty()) {
    ImageRoots(ToAbsolutePath(directory).parent_path(), options)
        .CheckPath(ToAbsolutePath(directory), directory);
  }
  return DetectFormat(directory)(options);
}

Reader DetectDirectoryFormat(const fs::path& directory) {
  for (const char* name : {"data.yaml", "data.yml", "dataset.yaml"}) {
    if (IsFile(directory / name)) return BindReader(ReadYoloYaml, directory / name);
  }
  if (const auto files = FindCvatFiles(directory); !files.empty())
    return BindSplitReader(ReadCvatXml, files);
  if (const auto files = FindCocoFiles(directory); !files.empty())
    return BindSplitReader(ReadJsonLabels, files);
  if (const fs::path file = FindMotFile(directory); !file.empty())
    return BindReader(ReadMotSequence, file);
  if (!ListVocFiles(directory).empty()) return BindReader(ReadVoc, directory);
  if (IsYoloDirectory(directory)) return BindReader(ReadYoloDirectory, directory);
  if (!ListLabelMeFiles(directory).empty()) return BindReader(ReadLabelMe, directory);
  if (!ListImageFiles(directory).empty()) return nullptr;
  if (!ListMotSequences(directory).empty()) return BindReader(ReadMotSequences, directory);
  // Roboflow and FiftyOne write a whole dataset into the directory of each split.
  SplitFiles splits;
  for (const fs::path& split_directory : ListSplitDirectories(directory)) {
    if (ListSplitDirectories(split_directory).empty() && DetectFormat(split_directory)) {
      splits.emplace_back(split_directory.filename(), split_directory);
    }
  }
  return splits.empty() ? nullptr : BindSplitReader(ReadSplitDirectory, splits);
}

Reader DetectFormat(const fs::path& path) {
  if (IsDirectory(path)) return DetectDirectoryFormat(path);
  if (!IsFile(path)) return nullptr;
  const std::string extension = ToLowerCase(path.extension().string());
  if (extension == ".json") return BindReader(ReadJsonLabels, path);
  if (extension == ".yaml" || extension == ".yml") return BindReader(ReadYoloYaml, path);
  if (extension == ".xml") return BindReader(ReadCvatXml, path);
  if (extension == ".zip") return BindReader(ReadZip, path);
  if (extension == ".txt" || extension == ".csv" || extension == ".tsv")
    return BindReader(ReadRowsOrList, path);
  return nullptr;
}

void CheckBoxUnits(const Dataset& dataset) {
  if (dataset.format == LabelFormat::kYolo || dataset.format == LabelFormat::kWgisd) return;
  FractionalBoxDetector detector;
  for (const AnnotatedImage& image : dataset.images) {
    for (const Annotation& annotation : image.annotations) detector.AddBox(annotation.box);
  }
  detector.CheckUnits(dataset.source);
}

}  // namespace

bool IsDataset(const fs::path& path) { return DetectFormat(path) != nullptr; }

Dataset ReadDataset(const fs::path& path, const ReadOptions& options) {
  const Reader read = DetectFormat(path);
  if (!read) {
    if (!IsFile(path) && !IsDirectory(path))
      throw InputError("{}: there is no such file or directory", path.string());
    for (const char* extension : {".json", ".csv"}) {
      std::ranges::for_each(ListFiles(path, extension), CheckForUnsupportedExport);
    }
    throw InputError(
        "{}: holds no labels in a supported format; give a COCO .json, a YOLO directory or "
        "data.yaml, a VOC or LabelMe directory, a MOT sequence or .txt, a WGISD list such as "
        "train.txt, or a .zip from CVAT",
        path.string());
  }
  Dataset dataset = read(options);
  if (dataset.source.empty()) dataset.source = path;
  DecodeCrowdClasses(dataset);
  CheckBoxUnits(dataset);
  SelectSplit(dataset, options.split);
  return dataset;
}

}  // namespace vinea
