#include "vinea/infer/detect_images.h"

#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/io.h"
#include "vinea/infer/detection_annotator.h"
#include "vinea/infer/segmenter.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

std::string GetLabelLicence(const Model& model, const DetectOptions& options) {
  return options.masks ? GetMaskLicence(model) : model.licence;
}

}  // namespace

std::vector<AnnotatedImage> ListInputImages(const std::filesystem::path& input) {
  std::vector<AnnotatedImage> images;
  if (IsDataset(input)) {
    images = ReadDataset(input, {.masks = false}).images;
    if (images.empty()) throw InputError("{}: names no images", input.string());
    for (AnnotatedImage& image : images) {
      if (image.path.empty())
        throw InputError("{}: the image {} is missing", input.string(), image.name);
      image.annotations.clear();
    }
    return images;
  }
  const bool is_directory = std::filesystem::is_directory(input);
  if (!is_directory && !IsImageFile(input)) return {};
  for (const auto& path : is_directory ? ListImageFiles(input) : std::vector{input}) {
    images.push_back(
        {.id = std::ssize(images) + 1, .name = path.filename().string(), .path = path});
  }
  if (images.empty()) throw InputError("{}: holds no images", input.string());
  return images;
}

Detections DetectInImages(std::vector<AnnotatedImage> images, const Model& model,
                          const DetectOptions& options, const Context& context) {
  const Detector detector(model, options.boxes, context);
  const auto detect = [&](const ImageSource& source) { return detector.Detect(source); };
  return AnnotateImages({.classes = model.classes,
                         .images = std::move(images),
                         .licence = GetLabelLicence(model, options)},
                        MakeDetectionAnnotator(detect, model, options, context), "Detecting",
                        context);
}

Detections DetectImages(const std::filesystem::path& input, const Model& model,
                        const DetectOptions& options, const Context& context) {
  std::vector<AnnotatedImage> images = ListInputImages(input);
  if (!images.empty()) return DetectInImages(std::move(images), model, options, context);
  Detections detections =
      AnnotateVideo(input,
                    MakeDetectionAnnotator(MakeVideoDetector(model, input, options.boxes, context),
                                           model, options, context),
                    "Detecting", context);
  detections.dataset.classes = model.classes;
  detections.dataset.licence = GetLabelLicence(model, options);
  return detections;
}

}  // namespace vinea
