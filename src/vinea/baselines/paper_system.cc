#include "vinea/baselines/paper_system.h"

#include <algorithm>
#include <map>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/option_check.h"
#include "vinea/core/rng.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/dataset/io.h"
#include "vinea/infer/box_masks.h"
#include "vinea/infer/detect_images.h"
#include "vinea/media/location_metadata.h"
#include "vinea/model/hub.h"
#include "vinea/train/checkpoint.h"
#include "vinea/train/train_model.h"
#include "vinea/train/training_sets.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabelsFile = "annotations.json";

bool IsTrainedModel(const std::string& name) {
  return IsBundledModel(name) || name.ends_with(".safetensors");
}

Model LoadInitialModel(const Recipe::Network& network) {
  if (IsTrainedModel(network.name)) return LoadModel(network.name);
  return {.architecture = network.name, .backbone = FindArchitecture(network.name).backbone};
}

// Limits the job's steps to `epochs`, and records its description in the model.
TrainingJob ApplyEpochLimit(TrainingJob job, int epochs) {
  int64_t image_count = 0;
  for (const TrainingSet& set : job.sets) image_count += std::ssize(set.dataset.images);
  TrainOptions& options = job.options;
  options.steps =
      static_cast<int>(std::clamp<int64_t>(epochs * image_count / options.batch, 1, options.steps));
  job.start.trained_on.push_back(fmt::format("{} steps on {} images{}", options.steps, image_count,
                                             job.sets.size() > 1 ? ", some model-labelled" : ""));
  FitModelToSets(job);
  return job;
}

// Samples at most `max_count` of the frames and images uniformly. Frames have no path yet.
std::vector<AnnotatedImage> SampleImages(const AdaptInputs& inputs, size_t max_count,
                                         const Context& context) {
  std::vector<AnnotatedImage> all = inputs.images;
  for (AnnotatedImage& image : all) image = {.name = image.path.filename(), .path = image.path};
  for (const InputVideo& video : inputs.videos) {
    VideoReader reader(video.path, context.threads);
    while (const std::optional<Frame> frame = reader.ReadFrame()) {
      all.push_back({.name = FormatFrameFileName(frame->number),
                     .video = video.stem,
                     .frame = frame->number});
      context.progress({"Reading", "frames", frame->number});
    }
  }
  Rng rng(0, context.seed);
  std::vector<AnnotatedImage> chosen;
  for (size_t index = 0; index < all.size(); ++index) {
    if (rng.SampleIndex(all.size() - index) + chosen.size() < max_count)
      chosen.push_back(all[index]);
  }
  const bool is_single_video = inputs.videos.size() == 1 && inputs.images.empty();
  for (size_t index = 0; index < chosen.size(); ++index) {
    AnnotatedImage& image = chosen[index];
    image.id = is_single_video ? image.frame : static_cast<int64_t>(index) + 1;
    if (!is_single_video) image.name = fmt::format("{}_{}", image.id, image.name);
  }
  return chosen;
}

}  // namespace

void Recipe::Check() const {
  for (const auto& [prefix, network] :
       {std::pair<std::string, const Network*>("detector_", &detector),
        {"segmenter_", &segmenter}}) {
    CheckRange(prefix + "epochs", network->epochs, 1, 1e6);
    CheckRange(prefix + "target_steps", network->target_steps, 1, 1e7);
    network->training.Check(prefix);
  }
  CheckRange("skip", skip, 1);
  CheckRange("min_score", min_score, 0.01, 1);
  CheckRange("pictures", image_budget, 1, 1e5);
  CheckRange("target_rate", target_rate, 0, 10);
}

PaperSystem::PaperSystem(Recipe recipe, const fs::path& source, const ArtifactCache& cache,
                         const Context& context)
    : recipe_(std::move(recipe)),
      source_(ReadTrainingSet(source)),
      cache_(cache),
      context_(context) {
  for (const Recipe::Network* network : {&recipe_.detector, &recipe_.segmenter}) {
    const Model start = LoadInitialModel(*network);
    if (!start.weights.empty() && start.classes.size() != source_.dataset.classes.size()) {
      throw InputError("{}: has {} classes, but the source has {}", network->name,
                       start.classes.size(), source_.dataset.classes.size());
    }
    if (start.weights.empty() && !start.backbone.name.empty()) {
      static_cast<void>(FetchBackbone(start.backbone, context));
    }
  }
  const TrainingJob segmenter{LoadInitialModel(recipe_.segmenter), {source_}};
  if (IsTrainedModel(recipe_.segmenter.name) ||
      !FindArchitecture(recipe_.segmenter.name).SupportsMaskHead()) {
    RequireMasks(segmenter.start);
  } else if (!segmenter.TrainsMasks()) {
    throw InputError(
        "{}: has no masks to train the segmenter on. Give a source with masks, or name a trained "
        "segmenter in the recipe",
        source.string());
  }
}

Model PaperSystem::GetOrTrainModel(TrainingJob job) const {
  const std::string& kind = job.start.architecture;
  const std::string inputs = ComputeFingerprint(job, context_.seed);
  job.checkpoint = cache_.GetEntryPath(kind, inputs) += ".checkpoint";
  const fs::path entry = cache_.GetOrCompute(kind, inputs, [&](const fs::path& directory) {
    context_.notify(fmt::format("{}: {}.", kind, job.start.trained_on.back()));
    Model model = Train(job, context_).model;
    SaveModel(model, directory / kModelFile);
  });
  fs::remove(job.checkpoint);
  return LoadModel((entry / kModelFile).string());
}

Model PaperSystem::GetSourceModel(const Recipe::Network& network) const {
  if (IsTrainedModel(network.name)) return LoadInitialModel(network);
  return GetOrTrainModel(
      ApplyEpochLimit({LoadInitialModel(network), {source_}, network.training}, network.epochs));
}

Model PaperSystem::GetTargetModel(const Recipe::Network& network, const Model& start,
                                  std::span<const TargetSet> labels) const {
  TrainingJob job{start, {}, network.training};
  for (const TargetSet& set : labels) {
    if (CountObjects(set.dataset) == 0) continue;
    TrainingSet& pseudo_labeled_set =
        job.sets.emplace_back(set.dataset, static_cast<double>(set.dataset.images.size()));
    // The paper uses hard pseudo-labels.
    for (AnnotatedImage& image : pseudo_labeled_set.dataset.images) {
      for (Annotation& object : image.annotations) object.score.reset();
    }
  }
  if (job.sets.empty()) return start;
  job.sets.push_back(source_);
  job.options.steps = network.target_steps;
  job.options.learning_rate =
      recipe_.target_rate *
      job.options.learning_rate.value_or(FindArchitecture(start.architecture).learning_rate);
  return GetOrTrainModel(ApplyEpochLimit(std::move(job), network.epochs));
}

TargetSet PaperSystem::CollectImages(const AdaptInputs& inputs) const {
  const std::string fingerprint = fmt::format("{} {}", inputs.fingerprint, recipe_.image_budget);
  const fs::path cache_directory =
      cache_.GetOrCompute("pictures", fingerprint, [&](const fs::path& directory) {
        Dataset images{source_.dataset.classes,
                       SampleImages(inputs, recipe_.image_budget, context_)};
        for (const InputVideo& video : inputs.videos) {
          std::vector<AnnotatedImage*> frames;
          for (AnnotatedImage& image : images.images) {
            if (image.video == video.stem) frames.push_back(&image);
          }
          // Counting the video reports its read errors.
          static_cast<void>(
              SaveFrames(video.path, frames, directory / "frames" / video.stem, context_));
        }
        const auto copy = [&](const ImageSource& /*image_source*/, AnnotatedImage& image) {
          WriteFileAtomically(directory / "images" / image.name,
                              ReadImageWithoutLocation(image.path));
          image.path = directory / "images" / image.name;
        };
        Detections copied = AnnotateImages(std::move(images), copy, "Saving", context_);
        if (!copied.read_errors.empty()) throw InputError("{}", copied.read_errors.front());
        WriteCoco(copied.dataset, directory / kLabelsFile);
        fs::remove_all(directory / "frames");
      });
  return {ReadDataset(cache_directory / kLabelsFile), inputs.videos, fingerprint};
}

TargetSet PaperSystem::GetOrComputeLabels(const TargetSet& images, std::string_view kind,
                                          const std::string& inputs,
                                          const std::function<Dataset()>& make) const {
  TargetSet result{images.dataset, images.videos,
                   ComputeSha256(fmt::format("{} {} {}", images.fingerprint, kind, inputs))};
  const fs::path cache_directory = cache_.GetOrCompute(
      kind, result.fingerprint,
      [&](const fs::path& directory) { WriteCoco(make(), directory / kLabelsFile); });
  // Always read back, so that a resumed run continues with exactly the same values.
  std::map<int64_t, std::vector<Annotation>> labels;
  for (AnnotatedImage& image : ReadDataset(cache_directory / kLabelsFile).images) {
    labels[image.id] = std::move(image.annotations);
  }
  for (AnnotatedImage& image : result.dataset.images) image.annotations = labels[image.id];
  return result;
}

TargetSet PaperSystem::GeneratePseudoBoxes(const TargetSet& images, const Model& detector, int skip,
                                           Geometry geometry) const {
  const std::string inputs = fmt::format("{} {} {} {}", detector.hash, recipe_.min_score, skip,
                                         std::to_underlying(geometry));
  return GetOrComputeLabels(images, "pseudo-boxes", inputs, [&] {
    const DetectorOptions confident{.min_score = recipe_.min_score};
    std::vector<AnnotatedImage> still_images = images.dataset.images;
    std::erase_if(still_images, [](const AnnotatedImage& image) { return !image.video.empty(); });
    Dataset labels =
        DetectInImages(std::move(still_images), detector, {confident}, context_).dataset;
    for (const InputVideo& video : images.videos) {
      const Keyframes keyframes{
          SelectEveryNthFrame(skip),
          MakeKeyframeDetector(MakeVideoDetector(detector, video.path, confident, context_))};
      const auto propagated =
          PropagateKeyframeBoxes(video.path, keyframes, geometry, context_).boxes;
      for (const AnnotatedImage& frame : images.dataset.images) {
        if (frame.video != video.stem) continue;
        labels.images.push_back(frame);
        labels.images.back().annotations = propagated.at(frame.frame - 1);
      }
    }
    return labels;
  });
}

TargetSet PaperSystem::DetectBoxes(const TargetSet& images, const Model& detector,
                                   float min_score) const {
  return GetOrComputeLabels(images, "boxes", fmt::format("{} {}", detector.hash, min_score), [&] {
    std::vector<AnnotatedImage> unlabeled_images = images.dataset.images;
    for (AnnotatedImage& image : unlabeled_images) image.annotations.clear();
    return DetectInImages(std::move(unlabeled_images), detector, {{.min_score = min_score}},
                          context_)
        .dataset;
  });
}

TargetSet PaperSystem::GeneratePseudoMasks(const TargetSet& boxes, const Model& segmenter,
                                           const RefineOptions& refine) const {
  const std::string inputs =
      fmt::format("{} {}", segmenter.hash, std::to_underlying(refine.refiner));
  return GetOrComputeLabels(boxes, "masks", inputs, [&] {
    // The mask head alone, without test-time augmentation or a prior.
    const MaskOptions options{.segmenter = {}, .refine = MakeMaskRefiner(refine), .crowds = false};
    return AddMasks(boxes.dataset, segmenter, options, context_).dataset;
  });
}

}  // namespace vinea
