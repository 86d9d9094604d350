#pragma once

#include <vector>

#include "vinea/train/torch/batch_loader.h"
#include "vinea/train/torch/distillation.h"
#include "vinea/train/torch/loss.h"

namespace vinea {

struct Gradients {
  TensorLoss loss;
  // Of the loss's sum, in the order of the network's parameters.
  std::vector<at::Tensor> tensors;
};

// Runs the forward pass, the losses of all heads, and the backward pass.
[[nodiscard]] Gradients ComputeGradients(TorchNetwork& network, const Batch& batch,
                                         cv::Size input_px, bool track_statistics, Rng& rng,
                                         Distiller* distiller = nullptr);

}  // namespace vinea
