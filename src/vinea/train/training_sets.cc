#include "vinea/train/training_sets.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "vinea/core/error.h"
#include "vinea/core/median.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/dataset/io.h"
#include "vinea/dataset/splits.h"
#include "vinea/infer/detect_images.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

// The input size at which the dataset's median object measures `architecture.object_px`.
float ComputeInitialInputPx(const Dataset& dataset, const Architecture& architecture) {
  std::vector<double> relative_sizes;
  for (const AnnotatedImage& image : dataset.images) {
    for (const Annotation& object : image.annotations) {
      if (!object.crowd) relative_sizes.push_back(std::sqrt(object.box.area() / image.size.area()));
    }
  }
  return static_cast<float>(std::round(
      std::clamp(architecture.object_px / ComputeMedian(relative_sizes), 224.0, 1280.0)));
}

void ReadImageSizes(Dataset& dataset, const std::filesystem::path& path) {
  for (AnnotatedImage& image : dataset.images) {
    if (!std::filesystem::is_regular_file(image.path)) {
      throw InputError(
          "{}: the image {} is missing. Training needs the image files as well as the labels",
          path.string(), image.name);
    }
    const cv::Size size = ReadImageHeader(image.path).upright_size;
    CheckAnnotatedSize(image, size, path);
    image.size = size;
  }
}

bool IsValidationImage(const AnnotatedImage& image) {
  return NormalizeSplitName(image.split) == "val";
}

}  // namespace

TrainingSet ReadTrainingImages(const std::filesystem::path& path, bool masks) {
  TrainingSet set;
  if (!IsDataset(path)) set.dataset.images = ListInputImages(path);
  if (set.dataset.images.empty())
    set.dataset = ReadDataset(path, {.masks = masks, .split = "train"});
  ReadImageSizes(set.dataset, path);
  set.weight = static_cast<double>(set.dataset.images.size());
  return set;
}

TrainingSet ReadTrainingSet(const std::filesystem::path& path, bool masks) {
  TrainingSet set = ReadTrainingImages(path, masks);
  if (!HasLabels(set)) throw InputError("{}: holds no boxes to learn from", path.string());
  return set;
}

Dataset ReadValidationSplit(const std::filesystem::path& path, bool use_all_if_unsplit) {
  if (!use_all_if_unsplit && !IsDataset(path)) return {};
  Dataset dataset = ReadDataset(path, {.masks = false});
  if (!use_all_if_unsplit || std::ranges::any_of(dataset.images, IsValidationImage)) {
    std::erase_if(dataset.images, std::not_fn(IsValidationImage));
  }
  ReadImageSizes(dataset, path);
  return dataset;
}

std::string GetDatasetName(const std::filesystem::path& path) {
  std::filesystem::path absolute = std::filesystem::absolute(path).lexically_normal();
  if (!absolute.has_filename()) absolute = absolute.parent_path();
  return (absolute.parent_path().filename() / absolute.filename()).string();
}

TrainingSource MakeTrainingSource(const std::filesystem::path& path, std::string dataset_licence,
                                  const std::string& user_licence) {
  AppendLicence(dataset_licence, user_licence);
  return {GetDatasetName(path), std::move(dataset_licence)};
}

int64_t CountObjects(const Dataset& dataset) {
  return CountAnnotations(dataset, [](const Annotation& object) { return !object.crowd; });
}

bool HasLabels(const TrainingSet& set) { return set.labeled && CountObjects(set.dataset) > 0; }

std::vector<std::string> MergeClassLists(std::vector<TrainingSet>& sets) {
  auto labeled_sets = std::views::filter(sets, HasLabels);
  if (std::ranges::all_of(labeled_sets,
                          [](const auto& set) { return set.dataset.classes.size() == 1; })) {
    return labeled_sets.front().dataset.classes;
  }
  Dataset merged;
  for (TrainingSet& set : labeled_sets) {
    std::vector<int> category_map(set.dataset.classes.size());
    std::ranges::transform(set.dataset.classes, category_map.begin(),
                           [&](const std::string& name) { return FindOrAddClass(merged, name); });
    for (AnnotatedImage& image : set.dataset.images) {
      for (Annotation& object : image.annotations) object.category = category_map[object.category];
    }
  }
  return merged.classes;
}

void FitModelToSets(TrainingJob& job) {
  Model& model = job.start;
  const auto first = std::ranges::find_if(job.sets, HasLabels);
  if (first == job.sets.end()) throw InputError("no dataset holds boxes to learn from");
  std::vector<std::string> classes = MergeClassLists(job.sets);
  if (model.classes.size() != classes.size()) {
    std::erase_if(model.weights,
                  [](const auto& entry) { return entry.first.starts_with(kPredictorName); });
  }
  if (model.classes.size() == classes.size() && !first->dataset.classes_named) {
    classes = model.classes;
  }
  // Ensemble members are not trained, so they would still predict the old classes.
  if (model.classes != classes) model.ensemble_members.clear();
  model.classes = std::move(classes);
  // The values that adaptation calibrated for the old weights are invalid for the new ones.
  model.zoom = Model().zoom;
  model.score_threshold = Model().score_threshold;
  model.input_px = ComputeInitialInputPx(first->dataset, FindArchitecture(model.architecture));
}

}  // namespace vinea
