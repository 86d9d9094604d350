#pragma once

#include <cstdint>
#include <opencv2/core/types.hpp>
#include <string>

#include "vinea/model/model.h"

namespace vinea {

// A detector from an ONNX file: vinea's own export, or one of Ultralytics' detection exports.
struct OnnxDetector {
  // The values of a row of Output::kDetections or Output::kCandidates: left, top, right, bottom,
  // score and class index.
  static constexpr int kRowSize = 6;

  enum class Output : uint8_t {
    // A row for each object.
    kDetections,
    // A row for each box and class, before non-maximum suppression.
    kCandidates,
    // YOLOv8's head: planes of center x, center y, width, height, and the score of each class.
    kYoloPlanes,
  };

  std::string file_name;
  // The file's graph, adapted to the input and the output that OnnxGraph names.
  std::string graph;
  Output output = Output::kDetections;
  // The sides of a dynamic input are multiples of this.
  int side_multiple_px = 0;
  // For Ultralytics' exports, the size that an image is letterboxed to. Empty for vinea's, whose
  // input is stretched.
  cv::Size letterbox_size;
  bool has_static_input = false;
  // For vinea's exports, the object size at which the network is most accurate.
  float object_px = 0;

  [[nodiscard]] bool IsLetterboxed() const { return !letterbox_size.empty(); }
};

// Returns a model that has `onnx` in place of weights. Throws InputError if the file is corrupt, is
// not such a detector, or names external data or a custom operator.
[[nodiscard]] Model ImportOnnxDetector(const std::string& file_name);

}  // namespace vinea
