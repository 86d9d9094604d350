#pragma once

// Preprocessing and decoding for the detectors of model/onnx_import.h.

#include <span>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/infer/network.h"
#include "vinea/media/image_source.h"
#include "vinea/model/onnx_import.h"

namespace vinea {

// Every box of `output` that scores at least `min_score`, in the input's pixels. Throws InputError
// if `output` does not have the layout and the classes that the file declares.
[[nodiscard]] std::vector<Detection> DecodeOnnxOutput(const OnnxDetector& detector, int class_count,
                                                      std::span<const float> output,
                                                      float min_score);

// Runs one of Ultralytics' exports on the letterboxed image. A dynamic input is scaled to
// `input_px`. Returns one box for each object, in the image's pixels.
[[nodiscard]] std::vector<Detection> DetectLetterboxed(const OnnxDetector& detector,
                                                       const Network& network, int class_count,
                                                       const ImageSource& source, float input_px,
                                                       float min_score);

}  // namespace vinea
