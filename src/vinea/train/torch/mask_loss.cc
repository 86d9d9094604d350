#include "vinea/train/torch/mask_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/from_blob.h>

#include "vinea/train/torch/device.h"

namespace vinea {

at::Tensor ComputeMaskLoss(const at::Tensor& logits, std::span<const float> targets) {
  const at::Tensor rows = logits.flatten(1);
  const at::Tensor expected =
      CopyToDevice(at::from_blob(const_cast<float*>(targets.data()), rows.sizes()), rows.device());
  const at::Tensor probabilities = rows.sigmoid();
  const at::Tensor dice =
      (2 * (probabilities * expected).sum(1) + 1) / ((probabilities + expected).sum(1) + 1);
  return at::binary_cross_entropy_with_logits(rows, expected) + 1 - dice.mean();
}

}  // namespace vinea
