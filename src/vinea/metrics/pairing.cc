#include "vinea/metrics/pairing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

// For each ground truth image, the matching image of the predictions, or null.
using ImageMatches = std::vector<const AnnotatedImage*>;

const AnnotatedImage* GetEmptyImage() {
  static const AnnotatedImage kEmptyImage;
  return &kEmptyImage;
}

bool HasAnyMatch(const ImageMatches& matches) {
  return std::ranges::any_of(matches, [](const auto* image) { return image != nullptr; });
}

bool HasOnlyFrames(const Dataset& dataset) {
  return dataset.format == LabelFormat::kMot ||
         std::ranges::all_of(dataset.images, [](const auto& image) { return image.frame > 0; });
}

bool IsSingleVideo(const Dataset& dataset) {
  return std::ranges::all_of(dataset.images, [&](const AnnotatedImage& image) {
    return image.video == dataset.images.front().video;
  });
}

// Whether ids are frame numbers, as the names suggest: 000001.jpg or frame_0.png for the id 1.
bool AreNumberedAsFrames(const Dataset& dataset) {
  return std::ranges::all_of(dataset.images, [](const AnnotatedImage& image) {
    const std::string_view stem = GetImageStem(image.name);
    const auto number = ParseNumber(stem.substr(stem.find_last_not_of("0123456789") + 1));
    return image.name.empty() || number == image.id || number == image.id - 1;
  });
}

template <typename GroundTruthKey, typename PredictionKey>
ImageMatches PairByKey(const Dataset& ground_truth, const GroundTruthKey& get_ground_truth_key,
                       const Dataset& predictions, const PredictionKey& get_prediction_key) {
  std::map<std::invoke_result_t<PredictionKey, const AnnotatedImage&>, const AnnotatedImage*> index;
  for (const AnnotatedImage& image : predictions.images)
    index.emplace(get_prediction_key(image), &image);
  ImageMatches matches;
  for (const AnnotatedImage& image : ground_truth.images) {
    auto entry = index.extract(get_ground_truth_key(image));
    matches.push_back(entry.empty() ? nullptr : entry.mapped());
  }
  return matches;
}

ImageMatches PairByName(const Dataset& ground_truth, const Dataset& predictions) {
  const auto key = [](const AnnotatedImage& image) {
    return std::pair(image.id, std::string_view(image.name));
  };
  ImageMatches matches = PairByKey(ground_truth, key, predictions, key);
  const ImageIndex ground_truth_index(ground_truth.images);
  const ImageIndex prediction_index(predictions.images);
  for (size_t i = 0; i < matches.size(); ++i) {
    const AnnotatedImage& image = ground_truth.images[i];
    if (image.name.empty()) matches[i] = nullptr;
    if (matches[i] != nullptr) continue;
    // The match must be mutual and unique.
    const AnnotatedImage* other = prediction_index.Find(image.name);
    if (other != nullptr && ground_truth_index.Find(other->name) == &image) matches[i] = other;
  }
  return matches;
}

ImageMatches FindImageMatches(const Dataset& ground_truth, const Dataset& predictions) {
  const auto get_id = [](const AnnotatedImage& image) { return image.id; };
  const auto get_frame_number = [](const AnnotatedImage& image) {
    return image.frame > 0 ? image.frame : image.id;
  };
  if (HasOnlyFrames(ground_truth) && HasOnlyFrames(predictions)) {
    if (IsSingleVideo(ground_truth) && IsSingleVideo(predictions))
      return PairByKey(ground_truth, get_frame_number, predictions, get_frame_number);
    const auto get_video_and_frame = [](const AnnotatedImage& image) {
      return std::pair(image.video, image.frame);
    };
    if (ImageMatches matches =
            PairByKey(ground_truth, get_video_and_frame, predictions, get_video_and_frame);
        HasAnyMatch(matches))
      return matches;
    const auto get_stem_key = [](const AnnotatedImage& image) {
      return std::pair(std::filesystem::path(image.video).stem().string(), image.frame);
    };
    return PairByKey(ground_truth, get_stem_key, predictions, get_stem_key);
  }
  if (ImageMatches matches = PairByName(ground_truth, predictions); HasAnyMatch(matches))
    return matches;

  const auto is_unnamed = [](const Dataset& dataset) {
    return std::ranges::all_of(dataset.images, &std::string::empty, &AnnotatedImage::name);
  };
  if (predictions.format == LabelFormat::kCocoResults) {
    if (ground_truth.format != LabelFormat::kCoco && !HasOnlyFrames(ground_truth)) {
      // These formats have no image ids, and Ultralytics derives them from the file stems.
      const auto get_stem_key = [](const AnnotatedImage& image) {
        return ParseNumber(GetImageStem(image.name));
      };
      const auto get_id_as_number = [](const AnnotatedImage& image) {
        return std::optional<double>(image.id);
      };
      if (ImageMatches matches =
              PairByKey(ground_truth, get_stem_key, predictions, get_id_as_number);
          HasAnyMatch(matches))
        return matches;
    }
    return PairByKey(ground_truth, get_id, predictions, get_id);
  }
  if (HasOnlyFrames(ground_truth) || HasOnlyFrames(predictions)) {
    if (AreNumberedAsFrames(HasOnlyFrames(ground_truth) ? predictions : ground_truth)) {
      return PairByKey(ground_truth, get_frame_number, predictions, get_frame_number);
    }
  } else if (is_unnamed(ground_truth) || is_unnamed(predictions)) {
    return PairByKey(ground_truth, get_id, predictions, get_id);
  }
  return ImageMatches(ground_truth.images.size());
}

std::string DescribeImage(const AnnotatedImage& image) {
  if (!image.name.empty()) return image.name;
  return image.frame > 0 ? fmt::format("frame {} of {}", image.frame, image.video)
                         : fmt::format("the id {}", image.id);
}

// Adds a warning about `images`, if there are any. `message` follows their count and an example.
void AddImageWarning(const ImageMatches& images, std::string_view dataset_name,
                     std::string_view message, std::vector<std::string>& warnings) {
  if (images.empty()) return;
  warnings.push_back(fmt::format("{} of the {} images, such as {}, {}.", images.size(),
                                 dataset_name, DescribeImage(*images.front()), message));
}

std::vector<int64_t> CountInstancesByClass(const Dataset& dataset) {
  std::vector<int64_t> counts(dataset.classes.size());
  for (const AnnotatedImage& image : dataset.images) {
    for (const Annotation& annotation : image.annotations) {
      counts.at(annotation.category) += annotation.crowd ? 0 : 1;
    }
  }
  return counts;
}

// Classes are compared by name if both datasets have names, and by number otherwise.
std::string MakeClassKey(const Dataset& dataset, int category, const Dataset& other) {
  if (dataset.classes_named && other.classes_named) return ToLowerCase(dataset.classes[category]);
  // YOLO's numbers are list indices, regardless of the ids that another file gives that list.
  const auto uses_indices = [](const Dataset& candidate) {
    return !candidate.classes_named && candidate.class_ids.empty();
  };
  const auto has_class_list = [](const Dataset& candidate) {
    return candidate.classes_named || candidate.class_ids.empty();
  };
  const bool compare_indices = (uses_indices(dataset) && has_class_list(other)) ||
                               (uses_indices(other) && has_class_list(dataset));
  return std::to_string(compare_indices ? category : GetClassId(dataset, category));
}

}  // namespace

std::vector<ImagePair> PairImages(const Dataset& ground_truth, const Dataset& predictions,
                                  std::vector<std::string>& warnings,
                                  bool (*is_excluded)(const AnnotatedImage&)) {
  // A MOT file does not record trailing frames without boxes.
  const bool open_ended = ground_truth.format == LabelFormat::kMot && HasOnlyFrames(predictions) &&
                          IsSingleVideo(predictions);
  if (ground_truth.images.empty() && !open_ended) {
    throw InputError("{}: the ground truth has no images", ground_truth.source.string());
  }
  const ImageMatches matches = FindImageMatches(ground_truth, predictions);
  if (!predictions.images.empty() && !open_ended && !HasAnyMatch(matches)) {
    throw InputError(
        "{} and {} share no image: the ground truth has, for example, {}, and the predictions {}. "
        "Check "
        "that the predictions were made from the ground truth's images.",
        ground_truth.source.string(), predictions.source.string(),
        DescribeImage(ground_truth.images.front()), DescribeImage(predictions.images.front()));
  }

  std::set<std::string> splits;
  std::set<std::string> other_splits;
  std::vector<bool> paired(predictions.images.size());
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] == nullptr) continue;
    splits.insert(ground_truth.images[i].split);
    paired[matches[i] - predictions.images.data()] = true;
  }

  std::vector<ImagePair> pairs;
  ImageMatches unmatched_ground_truth;
  for (size_t i = 0; i < matches.size(); ++i) {
    const AnnotatedImage& image = ground_truth.images[i];
    if (!splits.empty() && !splits.contains(image.split)) {
      other_splits.insert(image.split);
      continue;
    }
    if (is_excluded != nullptr && is_excluded(image)) continue;
    pairs.push_back({&image, matches[i] != nullptr ? matches[i] : GetEmptyImage()});
    if (matches[i] == nullptr) unmatched_ground_truth.push_back(&image);
    const cv::Size size = pairs.back().predictions->size;
    if (!image.size.empty() && !size.empty() && image.size != size) {
      throw InputError(
          "{} is {}x{} px in {}, but {}x{} px in {}, so their boxes cannot be compared. Make the "
          "predictions from the ground truth's images, or correct the stated size.",
          DescribeImage(image), image.size.width, image.size.height, ground_truth.source.string(),
          size.width, size.height, predictions.source.string());
    }
  }
  std::ranges::stable_sort(pairs, {}, [](const ImagePair& pair) { return pair.ground_truth->id; });

  ImageMatches unmatched_predictions;
  for (size_t i = 0; i < paired.size(); ++i) {
    if (paired[i] || predictions.images[i].annotations.empty()) continue;
    unmatched_predictions.push_back(&predictions.images[i]);
    if (open_ended) pairs.push_back({GetEmptyImage(), unmatched_predictions.back()});
  }

  if (!other_splits.empty()) {
    warnings.push_back(
        fmt::format("The predictions have no image of the ground truth's splits {}, which are "
                    "left out.",
                    other_splits));
  }
  // These formats omit images without predictions.
  if (predictions.format != LabelFormat::kCocoResults && predictions.format != LabelFormat::kMot) {
    AddImageWarning(unmatched_ground_truth, "ground truth's",
                    "are not in the predictions, and count as missed", warnings);
  }
  AddImageWarning(unmatched_predictions, "predictions'",
                  open_ended
                      ? "lie after the ground truth's last frame, and count as having no objects"
                      : "are not in the ground truth, and are left out",
                  warnings);
  return pairs;
}

std::vector<int> PairClasses(const Dataset& ground_truth, const Dataset& predictions,
                             std::vector<std::string>& warnings) {
  const std::vector<int64_t> ground_truth_counts = CountInstancesByClass(ground_truth);
  const std::vector<int64_t> prediction_counts = CountInstancesByClass(predictions);
  const auto is_used = [](int64_t count) { return count > 0; };
  // A one-class detector, against ground truth that has one class, or uses only one.
  if (predictions.classes.size() == 1 && ground_truth.classes.size() == 1) return {0};
  if (predictions.classes.size() == 1 && predictions.format != LabelFormat::kCocoResults &&
      std::ranges::count_if(ground_truth_counts, is_used) == 1) {
    return {static_cast<int>(std::ranges::find_if(ground_truth_counts, is_used) -
                             ground_truth_counts.begin())};
  }

  // Roboflow adds an unused class, often of the same name as a real one.
  std::unordered_map<std::string, int> index;
  for (int i = 0; i < std::ssize(ground_truth.classes); ++i) {
    const auto [entry, is_new] = index.emplace(MakeClassKey(ground_truth, i, predictions), i);
    if (!is_new && ground_truth_counts[entry->second] == 0) entry->second = i;
  }
  std::vector<int> categories;
  std::vector<std::string> unknown_classes;
  for (int i = 0; i < std::ssize(predictions.classes); ++i) {
    // Names may be duplicated, so a class with the same index and name has priority.
    const std::string key = MakeClassKey(predictions, i, ground_truth);
    const bool is_same_class = i < std::ssize(ground_truth.classes) && ground_truth_counts[i] > 0 &&
                               key == MakeClassKey(ground_truth, i, predictions);
    const auto entry = index.find(key);
    categories.push_back(is_same_class ? i : entry != index.end() ? entry->second : -1);
    if (categories.back() < 0 && prediction_counts[i] > 0) {
      unknown_classes.push_back(predictions.classes_named ? predictions.classes[i] : key);
    }
  }
  if (unknown_classes.empty()) return categories;
  if (std::ssize(unknown_classes) == std::ranges::count_if(prediction_counts, is_used)) {
    throw InputError(
        "{} and {} share no class: the ground truth has {}, and the predictions {}. Rename them, "
        "or give --ignore-classes.",
        ground_truth.source.string(), predictions.source.string(), ground_truth.classes,
        unknown_classes);
  }
  warnings.push_back(fmt::format(
      "The predicted classes {} are not in the ground truth, and are left out.", unknown_classes));
  return categories;
}

}  // namespace vinea
