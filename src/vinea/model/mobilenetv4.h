#pragma once

#include "vinea/model/architecture.h"

namespace vinea {

// MobileNetV4-Conv-S (Qin et al. 2024), with timm's names for its weights.
[[nodiscard]] Architecture MakeMobileNetV4Small();

// The same backbone with a depthwise-separable neck of under a third of the multiply-adds, and
// 7-bit kernels.
[[nodiscard]] Architecture MakeMobileNetV4Lite();

}  // namespace vinea
