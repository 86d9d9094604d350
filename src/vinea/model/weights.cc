#include "vinea/model/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "vinea/core/error.h"

namespace vinea {

const Tensor& FindWeight(const Tensors& weights, const std::string& name,
                         const std::vector<int64_t>& shape) {
  const auto entry = weights.find(name);
  if (entry == weights.end() || entry->second.shape != shape) {
    throw InputError(
        "the model or backbone does not fit its architecture: it has no weight {} of shape {}",
        name, fmt::join(shape, "x"));
  }
  return entry->second;
}

std::vector<int64_t> GetKernelShape(const ConvSpec& spec, int input_channels) {
  return {spec.channels, spec.depthwise ? 1 : input_channels, spec.kernel, spec.kernel};
}

FoldedNorm FoldNorm(const Tensors& weights, const ConvSpec& spec) {
  const auto find_parameter = [&](const char* name) {
    return FindWeight(weights, spec.norm + name, {spec.channels});
  };
  FoldedNorm norm{find_parameter(".weight"), find_parameter(".bias")};
  const std::vector<float> mean = find_parameter(".running_mean").values;
  const std::vector<float> variance = find_parameter(".running_var").values;
  for (int channel = 0; channel < spec.channels; ++channel) {
    norm.gain.values[channel] /= std::sqrt(std::max(variance[channel], 0.0F) + kBatchNormEpsilon);
    norm.bias.values[channel] -= norm.gain.values[channel] * mean[channel];
  }
  return norm;
}

FoldedConv FoldConv(const Tensors& weights, const ConvSpec& spec, int input_channels) {
  Tensor kernel = FindWeight(weights, spec.name + ".weight", GetKernelShape(spec, input_channels));
  if (spec.norm.empty()) {
    return {std::move(kernel), FindWeight(weights, spec.name + ".bias", {spec.channels})};
  }
  FoldedNorm norm = FoldNorm(weights, spec);
  const size_t filter_size = kernel.values.size() / spec.channels;
  for (int channel = 0; channel < spec.channels; ++channel) {
    for (float& value : std::span(kernel.values).subspan(channel * filter_size, filter_size)) {
      value *= norm.gain.values[channel];
    }
  }
  return {std::move(kernel), std::move(norm.bias)};
}

}  // namespace vinea
