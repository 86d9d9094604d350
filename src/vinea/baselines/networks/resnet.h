#pragma once

#include <array>

#include "vinea/model/layers.h"

namespace vinea {

// A residual network (He et al. 2016), with timm's names for its weights.
struct ResNet {
  // In each of its four stages.
  std::array<int, 4> blocks;
  bool bottlenecks = false;

  // The stem and the first stage, to a stride of 4.
  [[nodiscard]] Value RunStem(Layers& layers, const Value& image) const;
  // `stage` counts from 1. Each after the first halves the map.
  [[nodiscard]] Value RunStage(Layers& layers, Value map, int stage) const;
};

inline constexpr ResNet kResNet18{{2, 2, 2, 2}};
inline constexpr ResNet kResNet50{{3, 4, 6, 3}, true};
inline constexpr ResNet kResNet101{{3, 4, 23, 3}, true};

}  // namespace vinea
