#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "vinea/train/mask_targets.h"

namespace vinea {

// Layers::RoiAlign in LibTorch, which has none of its own. `maps` is samples x channels x rows x
// columns, and the result regions x channels x side x side.
[[nodiscard]] at::Tensor AlignRegions(const at::Tensor& maps, int stride_px,
                                      std::span<const BatchRegion> regions, int side);

// The same as two matrix products for each region, which is how a GPU computes it.
[[nodiscard]] at::Tensor AlignRegionsByMatrices(const at::Tensor& maps, int stride_px,
                                                std::span<const BatchRegion> regions, int side);

}  // namespace vinea
