#pragma once

#include <map>
#include <optional>
#include <string>

#include "vinea/model/onnx_boxes.h"

namespace vinea {

// In a file with non-maximum suppression, the names of its three inputs are those of the file's
// outputs with this prefix.
inline constexpr const char* kCandidatePrefix = "candidate_";

// Quantizes each MatMul of `network` that has a constant matrix to INT8. The other operand is
// quantized dynamically, which suits a transformer, for which training calibrates no ranges.
[[nodiscard]] std::string QuantizeMatMuls(const std::string& network);

// Converts `network`, the BuildOnnx() of a box head, to a standalone ONNX file. It has only
// standard operators, and its outputs are `boxes`, `scores` and `classes`: every candidate, or with
// `nms_options` one for each object. If `network` has both heads, `masks` and `mask_regions`
// follow.
[[nodiscard]] std::string BuildStandaloneOnnx(const std::string& network,
                                              const Architecture& architecture, int class_count,
                                              const std::optional<OnnxNmsOptions>& nms_options,
                                              const std::map<std::string, std::string>& metadata);

}  // namespace vinea
