#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/core/mask.h"

namespace vinea {

// Size limits, far above those of real labels. Readers reject larger values.
inline constexpr int kMaxImageSidePx = 65'535;
inline constexpr int kMaxFrameNumber = 2'000'000;
inline constexpr int kMaxClassNumber = 100'000;
inline constexpr double kMaxCoordinatePx = 1e6;

struct Annotation {
  Box box;
  // An index into Dataset::classes.
  int category = 0;
  std::optional<double> score;
  std::optional<Mask> mask;
  std::optional<int64_t> track_id;
  // A region that is neither an instance nor background: COCO's `iscrowd`. The metrics and the
  // training loss both ignore it.
  bool crowd = false;
  // As a COCO file stated it. Reset it when the box or the mask changes.
  std::optional<double> stated_area;
  // The visible fraction, as MOT ground truth states it.
  std::optional<double> visibility;
  // In a MOT file, for messages; 0 otherwise.
  int line = 0;
};

struct AnnotatedImage {
  int64_t id = 0;
  // COCO's `file_name`. Empty if the labels identify the image only by its id or frame.
  std::string name;
  // The image file; empty if there is none.
  std::filesystem::path path;
  // Upright; empty if unknown.
  cv::Size size;
  // For a frame of a video: the video's name, and the frame's number from 1.
  std::string video;
  int frame = 0;
  std::vector<Annotation> annotations;
  // Such as "train" or "val", where the dataset is divided.
  std::string split;
  // For an image extracted from a zip file: keeps `path` valid for this object's lifetime.
  std::shared_ptr<const void> storage;
};

enum class LabelFormat : uint8_t { kCoco, kCocoResults, kYolo, kWgisd, kVoc, kMot, kCvat };

struct Dataset {
  std::vector<std::string> classes;
  std::vector<AnnotatedImage> images;
  // The number of each class in a COCO or MOT file; if empty, they count from 1.
  std::vector<int64_t> class_ids;
  // False if the labels only number their classes, and the names are placeholders.
  bool classes_named = true;
  // The format and path that the labels were read from.
  LabelFormat format = LabelFormat::kCoco;
  std::filesystem::path source;
  // Messages for the user about what the reader assumed or skipped.
  std::vector<std::string> warnings;
  // The terms that the file states, and those of any model that made its labels.
  std::string licence;
};

inline constexpr std::string_view kLicenseSeparator = "; ";

// Adds to `licence` each of `terms` that it lacks. Both are lists joined by kLicenseSeparator.
void AppendLicence(std::string& licence, std::string_view terms);

// Returns the reason why `box` is invalid, or null if it is valid.
[[nodiscard]] const char* GetBoxError(const Box& box);

// In square pixels: as stated, or else the mask's, or else the box's.
[[nodiscard]] double GetAnnotationArea(const Annotation& annotation);

// The class's id in COCO and MOT files.
[[nodiscard]] int64_t GetClassId(const Dataset& dataset, int category);

// The index of the class of this name, which is added if it is new.
int FindOrAddClass(Dataset& dataset, const std::string& name);

// For labels that only number their classes: assigns placeholder names.
void NameNumberedClasses(Dataset& dataset, const std::vector<int64_t>& numbers);

// For labels that only number their classes. Before, each annotation's `category` holds its
// number; afterwards it is an index.
void IndexNumberedClasses(Dataset& dataset);

// Adds the images of `other`, with new ids where theirs are in use. Merges classes with equal
// names, and unnamed classes with equal ids.
void AppendDataset(Dataset& dataset, Dataset other);

// The image's name; if it has none, its frame number or id in MOTChallenge's file name format.
[[nodiscard]] std::string GetImageFileName(const AnnotatedImage& image);

// The number of annotations that satisfy `predicate`.
template <typename Predicate>
[[nodiscard]] int64_t CountAnnotations(const Dataset& dataset, const Predicate& predicate) {
  int64_t count = 0;
  for (const AnnotatedImage& image : dataset.images) {
    for (const Annotation& annotation : image.annotations) count += predicate(annotation) ? 1 : 0;
  }
  return count;
}

}  // namespace vinea
