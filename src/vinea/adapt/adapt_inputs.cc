#include "vinea/adapt/adapt_inputs.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/fingerprint.h"
#include "vinea/dataset/io.h"
#include "vinea/flow/shot_boundaries.h"
#include "vinea/infer/detect_images.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/media/image_file.h"
#include "vinea/train/checkpoint.h"
#include "vinea/train/training_sets.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Whether most of `kPairCount` evenly spaced consecutive pairs have no shot boundary.
bool AreConsecutiveFrames(const std::vector<AnnotatedImage>& images) {
  constexpr size_t kPairCount = 5;
  if (images.size() < 2) return false;
  size_t continuous_pair_count = 0;
  for (size_t pair = 0; pair < kPairCount; ++pair) {
    const size_t first = pair * (images.size() - 1) / kPairCount;
    try {
      const Pyramid from = BuildPyramid(*MakeImageSource(DecodeImageFile(images[first].path)));
      const Pyramid to = BuildPyramid(*MakeImageSource(DecodeImageFile(images[first + 1].path)));
      continuous_pair_count +=
          IsShotBoundary(ClassifyShotTransition(from, to, ComputeSparseFlow(from, to))) ? 0 : 1;
    } catch (const InputError&) {
      continue;  // The read error is reported when the image is labeled.
    }
  }
  return 2 * continuous_pair_count > kPairCount;
}

std::string MakeUniqueStem(const fs::path& video, const std::vector<InputVideo>& others) {
  const fs::path name = GetVideoName(video);
  const std::string stem = (fs::is_directory(video) ? name : name.stem()).string();
  std::string unique = stem;
  for (int suffix = 2; std::ranges::count(others, unique, &InputVideo::stem) > 0; ++suffix) {
    unique = fmt::format("{}-{}", stem, suffix);
  }
  return unique;
}

// An image extracted from a zip has a new path in every run; the zip's fingerprint covers it.
std::string GetImageFingerprints(const std::vector<AnnotatedImage>& images) {
  std::string fingerprints;
  for (const AnnotatedImage& image : images)
    fingerprints += image.storage ? "" : ComputeFileFingerprint(image.path);
  return fingerprints;
}

// A dataset directory's or list's modification time does not change when a label file is edited.
std::string SerializeLabels(const Dataset& dataset) {
  std::string text = fmt::format("{}", dataset.classes);
  for (const AnnotatedImage& image : dataset.images) {
    text += image.name + ComputeFingerprint(image.annotations) + "\n";
  }
  return text;
}

}  // namespace

AdaptInputs ReadAdaptInputs(std::span<const fs::path> paths, const AdaptOptions& options) {
  AdaptInputs inputs;
  std::vector<TrainingSet> labeled_sets;
  std::string fingerprints;
  for (const fs::path& path : paths) {
    const bool is_dataset = IsDataset(path);
    // The images are copied into the result, so links that point outside the dataset are rejected.
    const std::string licence =
        is_dataset ? ReadDataset(path, {.masks = false, .follow_external_links = false}).licence
                   : "";
    inputs.sources.push_back(MakeTrainingSource(path, licence, options.licence));
    fingerprints += ComputeFileFingerprint(path);
    if (is_dataset && options.use_boxes) {
      labeled_sets.push_back(ReadTrainingSet(path, /*masks=*/false));
      continue;
    }
    const std::vector<AnnotatedImage> images = ListInputImages(path);
    fingerprints += GetImageFingerprints(images);
    if (images.empty() || (!is_dataset && AreConsecutiveFrames(images))) {
      // Throws if it is not a video.
      const VideoReader reader(path);
      const std::string stem = MakeUniqueStem(path, inputs.videos);
      inputs.videos.push_back({path, stem, paths.size() == 1 ? "" : stem + "_"});
    } else {
      if (images.size() == 1) static_cast<void>(ReadImageHeader(images.front().path));
      inputs.images.append_range(images);
    }
  }

  if (options.use_boxes) {
    if (labeled_sets.empty())
      throw InputError("--use-boxes is given, but no input is a labelled dataset");
    inputs.labeled.classes = MergeClassLists(labeled_sets);
    for (const TrainingSet& set : labeled_sets) {
      inputs.labeled.images.append_range(set.dataset.images);
    }
    fingerprints += GetImageFingerprints(inputs.labeled.images) + SerializeLabels(inputs.labeled);
  }
  if (options.keyframes) {
    if (inputs.videos.size() != 1) {
      throw InputError(
          "{}: --keyframes contains the boxes of one video, but there are {} among the inputs",
          options.keyframes->string(), inputs.videos.size());
    }
    inputs.manual_annotations = ReadManualAnnotations(*options.keyframes);
    fingerprints += ComputeFileFingerprint(*options.keyframes);
  }
  if (options.source) {
    inputs.source_set = ReadTrainingSet(*options.source).dataset;
    inputs.sources.push_back(
        MakeTrainingSource(*options.source, inputs.source_set->licence, options.licence));
  }
  inputs.fingerprint = ComputeSha256(fingerprints);
  return inputs;
}

}  // namespace vinea
