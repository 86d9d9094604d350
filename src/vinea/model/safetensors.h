#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace vinea {

struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> values;

  bool operator==(const Tensor&) const = default;
};

using Tensors = std::map<std::string, Tensor>;

struct Safetensors {
  Tensors tensors;
  std::map<std::string, std::string> metadata;
};

enum class Storage : uint8_t {
  kExact,
  // Matrices and kernels in half precision. Vectors stay exact, since variances can be tiny.
  kCompact,
};

// Reads the floating-point tensors and skips the rest, such as counters. Every offset and shape is
// checked before it is used. `name` is the file's, for the InputError.
[[nodiscard]] Safetensors ParseSafetensors(std::string_view bytes, const std::string& name);

[[nodiscard]] std::string SerializeSafetensors(const Safetensors& file, Storage storage);

}  // namespace vinea
