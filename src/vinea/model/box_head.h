#pragma once

#include <span>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/model/architecture.h"

namespace vinea {

class OnnxBoxDecoder;
struct BoxValues;

// Determines the shape of a box head's output.
struct HeadLayout {
  cv::Size input_px;
  // Architecture::stride_px.
  int stride_px = 0;
  int class_count = 0;
};

// The layers that predict boxes, and the decoding of their output. Their loss is a TorchHead of the
// same name.
struct BoxHead {
  std::string_view name;
  Value (*predict)(Layers&, const FeatureMaps& maps, int class_count) = nullptr;
  // Every box of `output` that scores at least `min_score`, in the input's pixels.
  std::vector<Detection> (*decode)(const HeadLayout&, std::span<const float> output,
                                   float min_score) = nullptr;
  // The same for every box, as nodes of an exported graph.
  BoxValues (*add_decoding)(OnnxBoxDecoder&, int stride_px, int class_count) = nullptr;
  // Whether a training step divides the gradients by the loss's normalizer.
  bool normalizes_gradients = true;
};

}  // namespace vinea
