#pragma once

#include <string>

#include "vinea/model/layers.h"

namespace vinea {

// Building blocks for the layers after a backbone.

inline constexpr int kNeckChannels = 128;

// A convolution with batch normalization, whose weights are new and named after `name`.
[[nodiscard]] Value RunNeckConv(Layers& layers, const Value& map, const std::string& name,
                                ConvSpec spec);

// Adds to `map` two 3x3 convolutions of it.
[[nodiscard]] Value RunResidualBlock(Layers& layers, const Value& map, const std::string& name);

// The full name of a layer that is not the backbone's.
[[nodiscard]] std::string AddNeckPrefix(const std::string& name);

// Projects a backbone's map to kNeckChannels; with a `stride` of 2, also to half its size.
[[nodiscard]] Value ProjectChannels(Layers& layers, const Value& map, const std::string& name,
                                    int stride = 1);

// Adds `fine` to the upsampled `coarse`, whose receptive field covers whole bunches, and refines
// the sum.
[[nodiscard]] Value FuseFeatureMaps(Layers& layers, const Value& fine, const Value& coarse);

// A top-down feature pyramid of inverted residual blocks over maps at strides 8, 16 and 32. The
// result, at stride 16, has the receptive field for objects from 20 to 500 px.
[[nodiscard]] Value RunSeparableNeck(Layers& layers, const Value& at8, const Value& at16,
                                     const Value& at32);

}  // namespace vinea
