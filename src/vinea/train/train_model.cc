#include "vinea/train/train_model.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/option_check.h"
#include "vinea/infer/box_masks.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/pytorch.h"
#include "vinea/train/training_sets.h"
#include "vinea/train/validation.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

Model LoadInitialModel(const TrainModelOptions& options) {
  Model model;
  if (options.model.empty()) {
    model.architecture = options.architecture;
    model.backbone = FindArchitecture(options.architecture).backbone;
    if (!options.backbone.empty() && model.backbone.name.empty()) {
      throw InputError("{} trains from scratch, and takes no --backbone", options.architecture);
    }
    if (!options.backbone.empty() && options.backbone != model.backbone.name) {
      model.backbone = {options.backbone};
    }
  } else {
    model = LoadModel(options.model);
  }
  return model;
}

// `paths` are the labeled datasets, then `options.unlabeled`.
void AddTrainingSets(std::span<const fs::path> paths, const TrainModelOptions& options,
                     const Context& context, TrainingJob& job) {
  const size_t labeled_count = paths.size() - options.unlabeled.size();
  if (!options.weights.empty() && options.weights.size() != paths.size()) {
    throw InputError(
        "--weights has {} values, but there are {} datasets, those of --unlabelled too",
        options.weights.size(), paths.size());
  }
  for (const fs::path& path : paths) {
    const std::string name = GetDatasetName(path);
    TrainingSet& set = job.sets.emplace_back(ReadTrainingImages(path));
    set.labeled = job.sets.size() <= labeled_count;
    for (const std::string& warning : set.dataset.warnings) context.notify(warning);
    if (set.labeled && CountObjects(set.dataset) == 0 && labeled_count > 1) {
      context.notify(name + " has no boxes, so its images are negatives: images without fruit.");
    }
    AddTrainingSource(job.start, MakeTrainingSource(path, set.dataset.licence, options.licence));
  }
}

// Runs after the validation images are removed, since it depends on the image counts.
void WeightAndRecordSets(std::span<const fs::path> paths, const TrainModelOptions& options,
                         TrainingJob& job) {
  std::vector<std::string> descriptions;
  for (size_t index = 0; index < paths.size(); ++index) {
    const size_t image_count = job.sets[index].dataset.images.size();
    job.sets[index].weight =
        options.weights.empty() ? static_cast<double>(image_count) : options.weights[index];
    descriptions.push_back(
        fmt::format("{} ({} images)", GetDatasetName(paths[index]), image_count));
  }
  job.start.trained_on.push_back(
      fmt::format("{} steps on {}{}", options.training.steps, fmt::join(descriptions, ", "),
                  options.training.rendered_fraction > 0 ? ", with rendered rows" : ""));
}

// The result shares no file contents with `job.sets`. An image that --validation names is removed
// from the training sets, and one that a dataset lists in both of its splits is only trained on.
std::vector<ValidationSet> ReadValidationSets(std::span<const fs::path> datasets,
                                              const TrainModelOptions& options, TrainingJob& job) {
  std::map<fs::path, std::string> hashes_by_path;
  const auto get_hash = [&](const AnnotatedImage& image) {
    std::string& hash = hashes_by_path[image.path];
    if (hash.empty()) hash = ComputeSha256(ReadFile(image.path));
    return hash;
  };
  const auto erase_images = [&](Dataset& dataset, const Dataset& excluded) {
    if (dataset.images.empty() || excluded.images.empty()) return;
    const auto hashes = std::ranges::to<std::set>(std::views::transform(excluded.images, get_hash));
    std::erase_if(dataset.images,
                  [&](const AnnotatedImage& image) { return hashes.contains(get_hash(image)); });
  };
  const bool has_explicit_sets = !options.validation.empty();
  std::vector<ValidationSet> sets;
  for (const fs::path& path : has_explicit_sets ? std::span(options.validation) : datasets) {
    Dataset dataset = ReadValidationSplit(path, has_explicit_sets);
    for (TrainingSet& set : job.sets) {
      has_explicit_sets ? erase_images(set.dataset, dataset) : erase_images(dataset, set.dataset);
      if (set.dataset.images.empty()) {
        throw InputError("--validation {} contains every image of a training set", path.string());
      }
    }
    if (CountObjects(dataset) > 0) {
      sets.push_back({GetDatasetName(path), std::move(dataset)});
    } else if (has_explicit_sets) {
      throw InputError("--validation {} contains no boxes", path.string());
    }
  }
  return sets;
}

void AddEnsembleMember(const std::string& name, Model& model) {
  Model member = LoadModel(name);
  if (member.classes.size() != model.classes.size() || !member.ensemble_members.empty() ||
      FindArchitecture(member.architecture).large_backbone) {
    throw InputError(
        "--partner {} must be a single model with a small backbone, such as fast, and the same "
        "classes",
        name);
  }
  AddTrainingSource(model, name, member);
  model.ensemble_members = {std::move(member)};
}

void AddTeacher(const std::string& name, TrainingJob& job) {
  const Model& teacher = job.teacher.emplace(LoadModel(name));
  const Architecture& student = FindArchitecture(job.start.architecture);
  if (teacher.classes.size() != job.start.classes.size()) {
    throw InputError("--teacher {} has {} classes, but the datasets have {}", name,
                     teacher.classes.size(), job.start.classes.size());
  }
  if (FindArchitecture(teacher.architecture).box_head != &kCellHead ||
      student.box_head != &kCellHead || job.options.CachesFeatures(student)) {
    throw InputError(
        "--teacher needs two MobileNetV4 or DINOv2 models, and a DINOv2 student needs --lora-rank");
  }
  AddTrainingSource(job.start, name, teacher);
}

// A frozen mask head would not match the new features, so it trains on its own pseudo-masks.
void AddPseudoMasks(TrainingJob& job, const Model& source, const Context& context) {
  for (TrainingSet& set : std::views::filter(job.sets, HasLabels)) {
    Detections masked = AddMasks(std::move(set.dataset), source, {.crowds = false}, context);
    if (!masked.read_errors.empty()) throw InputError("{}", masked.read_errors.front());
    set.dataset = std::move(masked.dataset);
  }
}

}  // namespace

void TrainModelOptions::Check() const {
  training.Check();
  for (const double weight : weights) CheckRange("weights", weight, 1e-9, 1e9);
  if (!model.empty() && (architecture != TrainModelOptions().architecture || !backbone.empty())) {
    throw InputError(
        "--model has its own architecture and backbone. Leave out --arch and --backbone");
  }
  if (!unlabeled.empty() && teacher.empty()) {
    throw InputError("--unlabelled needs a --teacher to supervise its images");
  }
}

TrainModelResult TrainModel(std::span<const fs::path> datasets, const TrainModelOptions& options,
                            const fs::path& checkpoint_directory, const Context& context) {
  options.Check();
  CheckTrainingAvailable(options.training.device);
  const Model start = LoadInitialModel(options);
  if (options.training.lora_rank > 0 && !FindArchitecture(start.architecture).large_backbone) {
    throw InputError("--lora-rank is for dinov2-small, not {}", start.architecture);
  }
  TrainingJob job{
      .start = start, .options = options.training, .checkpoint = checkpoint_directory / "training"};
  std::vector<fs::path> paths(std::from_range, datasets);
  paths.append_range(options.unlabeled);
  AddTrainingSets(paths, options, context, job);
  TrainingValidator validator(
      options.validate ? ReadValidationSets(datasets, options, job) : std::vector<ValidationSet>(),
      context);
  WeightAndRecordSets(paths, options, job);
  FitModelToSets(job);
  if (!options.ensemble_member.empty()) AddEnsembleMember(options.ensemble_member, job.start);
  if (!options.teacher.empty()) AddTeacher(options.teacher, job);
  if (HasMaskHead(start) && job.options.masks && !job.TrainsMasks()) {
    AddPseudoMasks(job, start, context);
  }
  validator.Attach(job);

  TrainModelResult result{Train(job, context)};
  Model& model = result.training.model;
  float threshold_sum = 0;
  for (const auto& [set, validated] : std::views::zip(
           validator.GetSets(), validator.Validate(result.training.selected_step, model))) {
    result.validation.emplace_back(set.name, validated.metrics);
    threshold_sum += CalibrateScoreThreshold(validated.predictions, set.dataset);
    model.score_threshold = threshold_sum / static_cast<float>(result.validation.size());
  }
  return result;
}

}  // namespace vinea
