#pragma once

#include <ATen/core/Tensor.h>

#include <span>

namespace vinea {

// The mean over masks of cross-entropy plus Dice loss (Milletari et al. 2016). `logits` has one
// mask in each row, and `targets` their values from 0 to 1 in the same order.
[[nodiscard]] at::Tensor ComputeMaskLoss(const at::Tensor& logits, std::span<const float> targets);

}  // namespace vinea
