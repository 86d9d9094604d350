#include "vinea/train/torch/weight_average.h"

#include <ATen/ops/_foreach_lerp.h>
#include <c10/core/GradMode.h>

#include <cmath>
#include <ranges>

#include "vinea/model/weights.h"

namespace vinea {
namespace {

constexpr const char* kPrefix = "average.";
constexpr double kRampStepCount = 2000;

}  // namespace

WeightAverage::WeightAverage(TorchTensors weights, double decay, const Tensors& checkpoint)
    : weights_(std::move(weights)), decay_(decay) {
  if (decay == 0) return;
  for (const auto& [name, weight] : weights_) {
    const at::Tensor& average = average_[name] = weight.detach().clone();
    if (checkpoint.contains(kPrefix + name)) {
      average.copy_(ToTorch(FindWeight(checkpoint, kPrefix + name, weight.sizes().vec())));
    }
  }
}

void WeightAverage::Update(int step) {
  if (decay_ == 0) return;
  const c10::NoGradGuard no_gradients;
  const auto list = [](const TorchTensors& named) {
    return std::views::values(named) | std::ranges::to<std::vector>();
  };
  at::_foreach_lerp_(list(average_), list(weights_),
                     1 + decay_ * std::expm1(-(step + 1) / kRampStepCount));
}

Tensors WeightAverage::GetState() const {
  TorchTensors state;
  for (const auto& [name, average] : average_) state[kPrefix + name] = average;
  return FromTorch(state);
}

}  // namespace vinea
