#include "vinea/train/torch/gradients.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <ranges>

#include "vinea/train/torch/mask_loss.h"

namespace vinea {
namespace {

constexpr double kMaskWeight = 1.5;

}  // namespace

Gradients ComputeGradients(TorchNetwork& network, const Batch& batch, cv::Size input_px,
                           bool track_statistics, Rng& rng, Distiller* distiller) {
  const Architecture& architecture = network.GetArchitecture();
  const std::unique_ptr<TorchHead> head = MakeTorchHead(
      *architecture.box_head,
      {{input_px, architecture.stride_px, network.GetClassCount()}, batch.objects, &rng});
  const TorchNetwork::Outputs outputs = network.RunTrainingPass(
      batch.features.empty() ? network.RunBackbone(batch.images) : batch.features,
      batch.masks.regions, track_statistics, head.get());
  TensorLoss loss = head->ComputeLoss(outputs.cells);
  // The other losses are means, so they are scaled by the divisor that is later applied to the sum.
  const at::Tensor divisor = loss.normalizer.clamp_min(std::ssize(batch.objects));
  if (outputs.masks.defined()) {
    loss.sum =
        loss.sum + kMaskWeight * divisor * ComputeMaskLoss(outputs.masks, batch.masks.targets);
  }
  if (distiller != nullptr) {
    loss.sum = loss.sum + divisor * distiller->ComputeLoss(batch.clean_images, outputs);
  }

  const auto parameters =
      std::views::values(network.GetParameters()) | std::ranges::to<std::vector>();
  std::vector<at::Tensor> gradients = torch::autograd::grad(
      {loss.sum}, parameters, {}, std::nullopt, /*create_graph=*/false, /*allow_unused=*/true);
  // The mask head is unused in a batch without masks.
  for (const auto& [gradient, parameter] : std::views::zip(gradients, parameters)) {
    if (!gradient.defined()) gradient = at::zeros_like(parameter);
  }
  return {{loss.sum.detach(), loss.normalizer}, std::move(gradients)};
}

}  // namespace vinea
