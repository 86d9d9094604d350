#pragma once

#include <array>

#include "vinea/model/architecture.h"

namespace vinea {

// YOLOv5 6.0 in its sizes n, s, m, l and x, written from its published description. No pretrained
// weights exist under vinea's licence, so each trains from scratch.
[[nodiscard]] std::array<Architecture, 5> MakeYoloV5Variants();

}  // namespace vinea
