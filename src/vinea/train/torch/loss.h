#pragma once

#include <ATen/core/Tensor.h>

namespace vinea {

// Scalars. A step divides the sums of its micro-batches by the sum of their normalizers.
struct TensorLoss {
  at::Tensor sum;
  at::Tensor normalizer;
};

}  // namespace vinea
