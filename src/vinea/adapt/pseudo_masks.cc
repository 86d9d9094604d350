#include "vinea/adapt/pseudo_masks.h"

#include <algorithm>

#include "vinea/core/error.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/dataset/io.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Saves the labeled frames of `video` as images in `directory`, and returns the read errors.
std::vector<std::string> ExtractFrames(Dataset& labels, const fs::path& video,
                                       const fs::path& directory, const Context& context) {
  if (video.empty()) return {};
  std::vector<AnnotatedImage*> frames;
  frames.reserve(labels.images.size());
  for (AnnotatedImage& image : labels.images) frames.push_back(&image);
  std::vector<std::string> read_errors = SaveFrames(video, frames, directory, context);
  std::erase_if(labels.images, [](const AnnotatedImage& image) { return image.path.empty(); });
  for (AnnotatedImage& image : labels.images) {
    image.name = FormatFrameFileName(image.frame);
    fs::rename(image.path, directory / image.name);
    image.path = directory / image.name;
  }
  return read_errors;
}

}  // namespace

LabelMasksSummary LabelMasks(const fs::path& dataset, const LabelMasksOptions& options,
                             const fs::path& directory, const Context& context) {
  options.refine.Check();
  const Model model = LoadModel(options.model);
  RequireMasks(model);
  const std::vector<AnnotatedImage> images = ScanImageDirectory(options.images);
  Dataset boxes = ReadDataset(dataset, {.masks = false, .known_images = images});
  if (boxes.images.empty()) throw InputError("{}: names no images", dataset.string());
  const std::vector<std::string> read_errors =
      ExtractFrames(boxes, FindSourceVideo(boxes, options.images), directory / "images", context);

  Detections labels =
      AddMasks(std::move(boxes), model, {.refine = MakeMaskRefiner(options.refine)}, context);
  labels.read_errors.append_range(read_errors);
  for (AnnotatedImage& image : labels.dataset.images) {
    for (Annotation& object : image.annotations) {
      if (!object.crowd) object.score = object.score.value_or(1);
    }
  }
  WriteCoco(labels.dataset, directory / "annotations.json");
  return {std::move(labels), model.hash};
}

}  // namespace vinea
