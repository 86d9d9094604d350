#pragma once

#include <filesystem>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/infer/annotate_images.h"
#include "vinea/infer/detector.h"

namespace vinea {

struct DetectOptions {
  DetectorOptions boxes;
  // Gives each object a mask, which also corrects its box and its score.
  bool masks = false;

  // Throws OptionError.
  void Check() const { boxes.Check(); }
};

// Lists the images of `input`, without annotations. `input` is an image file, a directory of them,
// or a dataset; for anything else, such as a video, the result is empty.
[[nodiscard]] std::vector<AnnotatedImage> ListInputImages(const std::filesystem::path& input);

// Boxes for every image or frame of `input`. Writes no file.
[[nodiscard]] Detections DetectImages(const std::filesystem::path& input, const Model& model,
                                      const DetectOptions& options, const Context& context);

[[nodiscard]] Detections DetectInImages(std::vector<AnnotatedImage> images, const Model& model,
                                        const DetectOptions& options, const Context& context);

}  // namespace vinea
