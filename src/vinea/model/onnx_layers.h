#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "vinea/core/progress.h"
#include "vinea/model/model.h"

namespace vinea {

enum class Head : uint8_t { kBoxes, kMasks, kBoxesAndMasks };

// The model up to `head` as an ONNX file, with the inputs and outputs that OnnxGraph names. It is
// in INT8 (static, per channel, in QDQ format) or in floating point: by default, as vinea runs it.
// Fetches a large backbone. Throws InputError for `int8` if the model has no ranges.
[[nodiscard]] std::string BuildOnnx(const Model& model, Head head, const Context& context,
                                    std::optional<bool> int8 = std::nullopt);

// An architecture that is not a detector, in floating point.
[[nodiscard]] std::string BuildOnnx(const Architecture& architecture, const Tensors& weights);

}  // namespace vinea
