#pragma once

#include "vinea/model/architecture.h"

namespace vinea {

// DINOv2 ViT-S/14 (Oquab et al. 2023), frozen, with Transformers' names for its weights.
[[nodiscard]] Architecture MakeDinov2Small();

}  // namespace vinea
