#pragma once

#include <string>
#include <vector>

#include "vinea/model/layers.h"
#include "vinea/model/safetensors.h"

namespace vinea {

// Returns the weight `name`. Throws InputError if it is missing or does not have `shape`.
[[nodiscard]] const Tensor& FindWeight(const Tensors& weights, const std::string& name,
                                       const std::vector<int64_t>& shape);

// A convolution's batch normalization, as a gain and a bias for each channel.
struct FoldedNorm {
  Tensor gain;
  Tensor bias;
};
[[nodiscard]] FoldedNorm FoldNorm(const Tensors& weights, const ConvSpec& spec);

// A convolution with its batch normalization folded in.
struct FoldedConv {
  Tensor kernel;
  Tensor bias;
};
[[nodiscard]] FoldedConv FoldConv(const Tensors& weights, const ConvSpec& spec, int input_channels);

[[nodiscard]] std::vector<int64_t> GetKernelShape(const ConvSpec& spec, int input_channels);

}  // namespace vinea
