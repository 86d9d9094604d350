#include "vinea/dataset/dataset_writer.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/coco.h"
#include "vinea/dataset/cvat_crowds.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/dataset/xml_labels.h"
#include "vinea/dataset/yolo_labels.h"
#include "vinea/dataset/zip.h"
#include "vinea/media/image_file.h"
#include "vinea/media/location_metadata.h"
#include "vinea/media/video_reader.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int kJpegQuality = 95;

bool HasMask(const Annotation& annotation) { return annotation.mask.has_value(); }
bool HasScore(const Annotation& annotation) { return annotation.score.has_value(); }
bool HasTrack(const Annotation& annotation) { return annotation.track_id.has_value(); }
bool IsCrowd(const Annotation& annotation) { return annotation.crowd; }

std::string GetLowerCaseExtension(const fs::path& path) {
  return ToLowerCase(path.extension().string());
}

bool IsJpeg(const fs::path& path) {
  return GetLowerCaseExtension(path) == ".jpg" || GetLowerCaseExtension(path) == ".jpeg";
}

// Many tools read neither HEIC nor an EXIF orientation, and the labels are upright.
bool NeedsReencoding(const fs::path& image_path) {
  return GetLowerCaseExtension(image_path) == ".heic" ||
         GetLowerCaseExtension(image_path) == ".heif" ||
         ReadImageHeader(image_path).orientation != 1;
}

// For list files, which have one name per line.
std::string ReplaceLineBreaks(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }, '_');
  return name;
}

// Converts a name from a label file to a relative path that is not hidden and cannot escape its
// directory.
std::string SanitizePath(const std::string& name) {
  fs::path path;
  for (const fs::path& part : fs::path(ReplaceLineBreaks(name)).relative_path()) {
    if (part.empty() || part == "." || part == "..") continue;
    path /= (part.native().starts_with('.') ? "_" : "") + part.string();
  }
  return path.empty() ? "unnamed" : path.string();
}

// The name of a directory or a file for a split or a video.
std::string SanitizeFileName(std::string name, const char* default_name) {
  std::ranges::replace(name, '/', '_');
  return name.empty() ? default_name : SanitizePath(name);
}

std::string JoinLines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += ReplaceLineBreaks(line) + '\n';
  return text;
}

// Neither atomic nor synced: OutputDirectory::Commit syncs the staging directory, then publishes
// it.
void WriteStagedFile(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(), path.string() + ": cannot be written");
  }
}

// CVAT reads the category id 0 as no label, and makes one task of all videos in a split.
void RenumberIdsForCvat(Dataset& dataset) {
  if (!dataset.class_ids.empty() && std::ranges::min(dataset.class_ids) < 1)
    dataset.class_ids.clear();
  if (std::ranges::adjacent_find(dataset.images, std::not_equal_to(), &AnnotatedImage::video) ==
      dataset.images.end()) {
    return;
  }
  std::map<std::pair<std::string, int64_t>, int64_t> track_ids;
  for (AnnotatedImage& image : dataset.images) {
    for (Annotation& annotation : image.annotations) {
      if (!annotation.track_id) continue;
      annotation.track_id =
          track_ids.try_emplace({image.video, *annotation.track_id}, std::ssize(track_ids) + 1)
              .first->second;
    }
  }
}

class DatasetWriter {
 public:
  DatasetWriter(Dataset dataset, fs::path directory, bool for_cvat, const Context& context)
      : dataset_(std::move(dataset)),
        output_directory_(std::move(directory)),
        for_cvat_(for_cvat),
        context_(&context) {}

  std::vector<std::string> Write(LabelFormat format) && {
    if (for_cvat_) {
      EncodeCrowdsAsClasses(dataset_);
      RenumberIdsForCvat(dataset_);
      dataset_.classes_named = true;
    }
    switch (format) {
      case LabelFormat::kCoco:
        WriteCocoDataset();
        break;
      case LabelFormat::kYolo:
        WriteYoloDataset();
        break;
      case LabelFormat::kVoc:
        WriteVocDataset();
        break;
      case LabelFormat::kMot:
        WriteMotDataset();
        break;
      default:
        throw std::invalid_argument("WriteOptions::format must be kCoco, kYolo, kVoc or kMot");
    }
    if (const auto missing_count = std::ssize(dataset_.images) - copied_image_count_;
        missing_count > 0) {
      warnings_.push_back(
          fmt::format("{} of the {} images came without their files; --images says where they are.",
                      missing_count, dataset_.images.size()));
    }
    return std::move(warnings_);
  }

 private:
  // `message` has one placeholder, for the number of annotations that satisfy `predicate`.
  void AddWarningWithCount(bool (*predicate)(const Annotation&),
                           fmt::format_string<int64_t> message) {
    if (CountAnnotations(dataset_, predicate) == 0) return;
    warnings_.push_back(fmt::format(message, CountAnnotations(dataset_, predicate)));
  }

  // Assigns each image its output file name. Stems are made unique, since label files are named by
  // stem.
  void AssignFileNames(bool keep_directories) {
    std::set<std::pair<std::string, std::string>> stems;
    std::map<std::string, int> collision_counts;
    int64_t renamed_count = 0;
    for (AnnotatedImage& image : dataset_.images) {
      fs::path name = SanitizePath(GetImageFileName(image));
      if (!keep_directories || image.name.empty()) name = name.filename();
      const std::string stem(RemoveImageExtension(name.native()));
      std::string extension = name.string().substr(stem.size());
      if (!image.path.empty() && NeedsReencoding(image.path)) {
        if (!IsJpeg(name)) extension = ".jpg";
      } else if (IsImageFile(image.path) &&
                 GetLowerCaseExtension(image.path) != ToLowerCase(extension) &&
                 !(IsJpeg(image.path) && IsJpeg(name))) {
        extension = image.path.extension().string();
      } else if (extension.empty()) {
        extension = ".jpg";
      }
      std::string unique_stem = stem;
      // COCO has a directory and a label file for each split.
      const std::string directory =
          keep_directories ? SanitizeFileName(image.split, "default") : "";
      while (!stems.emplace(directory, unique_stem).second)
        unique_stem = fmt::format("{}-{}", stem, 1 + ++collision_counts[stem]);
      renamed_count += unique_stem != stem ? 1 : 0;
      image.name = unique_stem + extension;
    }
    if (renamed_count > 0) {
      warnings_.push_back(fmt::format(
          "{} images share a name with another, and get -2, -3 and so on.", renamed_count));
    }
  }

  void CopyImage(const AnnotatedImage& image, const fs::path& destination) {
    if (image.path.empty()) return;
    const bool reencode =
        IsJpeg(destination) && (!IsJpeg(image.path) || NeedsReencoding(image.path));
    WriteStagedFile(destination, reencode ? EncodeJpeg(DecodeImageFile(image.path), kJpegQuality)
                                          : ReadImageWithoutLocation(image.path));
    context_->progress({"Copying", "photos", ++copied_image_count_, std::ssize(dataset_.images)});
  }

  void WriteCocoDataset() {
    AssignFileNames(true);
    std::map<std::string, std::vector<AnnotatedImage>> splits;
    for (AnnotatedImage& image : dataset_.images) {
      const std::string split = SanitizeFileName(image.split, "default");
      CopyImage(image, output_directory_ / "images" / split / image.name);
      splits[split].push_back(std::move(image));
    }
    if (splits.empty()) splits["default"];
    for (auto& [split, images] : splits) {
      WriteCoco({dataset_.classes, std::move(images), dataset_.class_ids, dataset_.classes_named},
                output_directory_ / "annotations" / fmt::format("instances_{}.json", split));
    }
  }

  void WarnAboutYoloDataLoss(bool polygons) {
    AddWarningWithCount(HasScore, "YOLO's training labels hold no scores; {} are left out.");
    AddWarningWithCount(HasTrack, "YOLO holds no track ids; {} are left out.");
    AddWarningWithCount(IsCrowd,
                        "YOLO holds no crowd regions; {} are left out, and become background.");
    if (!polygons) {
      AddWarningWithCount(HasMask,
                          "YOLO holds masks only if every box has one; {} masks are left out.");
      return;
    }
    AddWarningWithCount(
        [](const Annotation& annotation) {
          if (annotation.crowd || !annotation.mask) return false;
          const Box bounds = ComputeMaskBounds(*annotation.mask);
          return !bounds.empty() && std::max(cv::norm(bounds.tl() - annotation.box.tl()),
                                             cv::norm(bounds.br() - annotation.box.br())) > 1.5;
        },
        "YOLO takes a box from its polygon, which changes {} boxes by more than a pixel; "
        "--no-masks keeps the boxes instead.");
  }

  void WriteYoloDataset() {
    const bool polygons = CountAnnotations(dataset_, [](const Annotation& annotation) {
                            return !annotation.crowd && !annotation.mask;
                          }) == 0;
    WarnAboutYoloDataLoss(polygons);
    AssignFileNames(false);
    std::map<std::string, std::vector<std::string>> lists;
    for (const AnnotatedImage& image : dataset_.images) {
      if (image.size.empty()) {
        throw InputError(
            "{}: YOLO labels need the size of {}; give the images or the video with "
            "--images",
            dataset_.source.string(), image.name);
      }
      // Ultralytics supports these three splits.
      const std::string source_split = ToLowerCase(image.split);
      const char* split = source_split.starts_with("val")    ? "val"
                          : source_split.starts_with("test") ? "test"
                                                             : "train";
      const fs::path image_path = fs::path("images") / split / image.name;
      CopyImage(image, output_directory_ / image_path);
      WriteStagedFile((output_directory_ / "labels" / split / image.name).replace_extension(".txt"),
                      FormatYoloLabels(image, polygons));
      lists[split].push_back((for_cvat_ ? image_path : "." / image_path).string());
    }

    YAML::Emitter yaml;
    yaml << YAML::BeginMap;
    // CVAT writes this, but Ultralytics would resolve it to the working directory.
    if (for_cvat_) yaml << "path" << "./";
    for (const auto& [split, list] : lists) {
      WriteStagedFile(output_directory_ / (split + ".txt"), JoinLines(list));
      yaml << split << split + ".txt";
    }
    for (const char* required_split : {"train", "val"}) {
      if (for_cvat_ || lists.empty() || lists.contains(required_split)) continue;
      const std::string& fallback_split = lists.rbegin()->first;
      yaml << required_split << fallback_split + ".txt";
      warnings_.push_back(
          fmt::format("Ultralytics needs a {0} split and there is none, so data.yaml "
                      "gives it the {1} images.",
                      required_split, fallback_split));
    }
    if (!dataset_.licence.empty()) yaml << "license" << YAML::DoubleQuoted << dataset_.licence;
    yaml << "names" << YAML::BeginMap;
    for (size_t i = 0; i < dataset_.classes.size(); ++i)
      yaml << i << YAML::DoubleQuoted << dataset_.classes[i];
    yaml << YAML::EndMap << YAML::EndMap << YAML::Newline;
    WriteStagedFile(output_directory_ / "data.yaml", yaml.c_str());
  }

  void WriteVocDataset() {
    AddWarningWithCount(HasMask, "VOC's label files hold no masks; {} are left out.");
    AddWarningWithCount(HasScore, "VOC holds no scores; {} are left out.");
    AddWarningWithCount(HasTrack, "VOC holds no track ids; {} are left out.");
    AssignFileNames(false);
    std::ranges::transform(dataset_.classes, dataset_.classes.begin(), ReplaceLineBreaks);
    std::map<std::string, std::vector<std::string>> lists;
    for (const AnnotatedImage& image : dataset_.images) {
      const std::string stem(RemoveImageExtension(image.name));
      CopyImage(image, output_directory_ / "JPEGImages" / image.name);
      WriteStagedFile(output_directory_ / "Annotations" / (stem + ".xml"),
                      FormatVocLabels(image, dataset_.classes));
      // In this directory, _ marks a list for one class.
      std::string split = SanitizeFileName(image.split, "default");
      std::ranges::replace(split, '_', '-');
      lists[split].push_back(stem);
    }
    for (const auto& [split, list] : lists) {
      WriteStagedFile(output_directory_ / "ImageSets" / "Main" / (split + ".txt"), JoinLines(list));
    }
    // VOC's colors must be distinct, and black is reserved for the background.
    std::string classes = "# label:color_rgb:parts:actions\nbackground:0,0,0::\n";
    for (size_t number = 1; const std::string& name : dataset_.classes) {
      classes += fmt::format("{}:{},{},{}::\n", name, number * 101 % 256, number / 256 % 256,
                             128 + number / 65536);
      ++number;
    }
    WriteStagedFile(output_directory_ / "labelmap.txt", classes);
  }

  void WriteMotDataset() {
    AddWarningWithCount(HasMask, "MOT holds no masks; {} are left out.");
    // One column holds either a score or ground truth's flag.
    const bool has_scores = !for_cvat_ && CountAnnotations(dataset_, HasScore) > 0;
    if (has_scores) {
      AddWarningWithCount(IsCrowd, "MOT rows with scores hold no crowd regions; {} are left out.");
    } else {
      AddWarningWithCount(HasScore, "MOT ground truth holds no scores; {} are left out.");
    }
    std::map<std::string, std::vector<const AnnotatedImage*>> videos;
    for (const AnnotatedImage& image : dataset_.images) videos[image.video].push_back(&image);
    if (for_cvat_ && videos.size() > 1) {
      throw InputError(
          "{}: has {} videos, but CVAT imports one MOT sequence at a time; use --to coco",
          dataset_.source.string(), videos.size());
    }
    for (const auto& [video, images] : videos) {
      const std::string name = SanitizeFileName(video, "sequence");
      WriteMotSequence(name, images,
                       videos.size() > 1 ? output_directory_ / name : output_directory_,
                       has_scores);
    }
  }

  void WriteMotSequence(const std::string& name, const std::vector<const AnnotatedImage*>& images,
                        const fs::path& directory, bool has_scores) {
    std::map<int, const AnnotatedImage*> frames;
    for (const AnnotatedImage* image : images) frames.emplace(image->frame, image);
    if (frames.size() != images.size() || frames.contains(0)) {
      warnings_.emplace_back("MOT holds no image names; they become the frames 1, 2, 3 and so on.");
      frames.clear();
      for (const AnnotatedImage* image : images) frames.emplace(frames.size() + 1, image);
    }
    std::string rows;
    cv::Size size = images.front()->size;
    for (const auto& [frame, image] : frames) {
      CopyImage(*image, directory / "img1" / fmt::format("{:06}.jpg", frame));
      if (image->size != size) size = {};
      for (const Annotation& annotation : image->annotations) {
        if (has_scores && annotation.crowd) continue;
        const Box& box = annotation.box;
        rows += fmt::format("{},{},{},{},{},{},{},{},{}\n", frame, annotation.track_id.value_or(-1),
                            box.x, box.y, box.width, box.height,
                            has_scores         ? annotation.score.value_or(1)
                            : annotation.crowd ? 0
                                               : 1,
                            dataset_.classes_named ? annotation.category + 1
                                                   : GetClassId(dataset_, annotation.category),
                            annotation.visibility.value_or(1));
      }
    }
    const bool has_tracks = CountAnnotations(dataset_, HasTrack) > 0;
    const fs::path file = directory / (!has_scores  ? "gt/gt.txt"
                                       : has_tracks ? "tracks.txt"
                                                    : "det/det.txt");
    WriteStagedFile(file, rows);
    if (dataset_.classes_named)
      WriteStagedFile(file.parent_path() / "labels.txt", JoinLines(dataset_.classes));
    // Other tools require every key, although the labels have no frame rate.
    WriteStagedFile(directory / "seqinfo.ini",
                    fmt::format("[Sequence]\nname={}\nimDir=img1\nframeRate={}\nseqLength={}\n"
                                "imWidth={}\nimHeight={}\nimExt=.jpg\n",
                                name, kImageSequenceFramesPerSecond, frames.rbegin()->first,
                                size.width, size.height));
  }

  Dataset dataset_;
  fs::path output_directory_;
  bool for_cvat_;
  const Context* context_;
  std::vector<std::string> warnings_;
  int64_t copied_image_count_ = 0;
};

}  // namespace

std::vector<std::string> WriteDataset(Dataset dataset, const fs::path& output_directory,
                                      const WriteOptions& options, const Context& context) {
  const fs::path dataset_directory =
      options.for_cvat ? output_directory / "cvat" : output_directory;
  fs::create_directories(dataset_directory);
  auto warnings = DatasetWriter(std::move(dataset), dataset_directory, options.for_cvat, context)
                      .Write(options.format);
  if (options.for_cvat) {
    CreateZip(dataset_directory, output_directory / "cvat.zip");
    fs::remove_all(dataset_directory);
  }
  return warnings;
}

}  // namespace vinea
