#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"
#include "vinea/media/image_source.h"

// Annotates independent images in parallel.

namespace vinea {

struct Detections {
  Dataset dataset;
  // A message for each part of the input that could not be read.
  std::vector<std::string> read_errors;
};

// Updates the annotations of one image, given its pixels. Called concurrently.
using ImageAnnotator = std::function<void(const ImageSource&, AnnotatedImage&)>;

// The file name of a video frame in `annotations.json`.
[[nodiscard]] std::string FormatFrameFileName(int frame);

// An unreadable image is omitted and listed in `read_errors`. Throws InputError if all are
// unreadable.
[[nodiscard]] Detections AnnotateImages(Dataset dataset, const ImageAnnotator& annotate,
                                        std::string_view stage, const Context& context);

// The result has no classes.
[[nodiscard]] Detections AnnotateVideo(const std::filesystem::path& video,
                                       const ImageAnnotator& annotate, std::string_view stage,
                                       const Context& context);

}  // namespace vinea
