#include "vinea/train/torch/optimizer.h"

#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

#include <algorithm>
#include <ranges>

#include "vinea/model/weights.h"

namespace vinea {
namespace {

namespace optim = torch::optim;

constexpr double kVarianceMomentum = 0.99;
constexpr double kWarmUpFraction = 0.04;
// SGD's update grows with the gradient, so its norm is clipped to this.
constexpr double kMaxGradientNorm = 10;
constexpr const char* kMomentumPrefix = "momentum.";
constexpr const char* kVariancePrefix = "variance.";

std::unique_ptr<optim::OptimizerOptions> MakeGroupOptions(const TrainOptions& options,
                                                          bool decays) {
  const bool sgd = options.optimizer == OptimizerKind::kSgd;
  const double decay = decays ? options.weight_decay.value_or(sgd ? 1e-4F : 0.05F) : 0;
  if (sgd) {
    return std::make_unique<optim::SGDOptions>(
        optim::SGDOptions(0).momentum(options.momentum).nesterov(true).weight_decay(decay));
  }
  return std::make_unique<optim::AdamWOptions>(
      optim::AdamWOptions().betas({options.momentum, kVarianceMomentum}).weight_decay(decay));
}

std::unique_ptr<optim::OptimizerParamState> MakeGroupState(const TorchTensors& moments,
                                                           int finished_step_count) {
  const at::Tensor& momentum = moments.at(kMomentumPrefix);
  if (!moments.contains(kVariancePrefix)) {
    return std::make_unique<optim::SGDParamState>(optim::SGDParamState().momentum_buffer(momentum));
  }
  return std::make_unique<optim::AdamWParamState>(optim::AdamWParamState()
                                                      .step(finished_step_count)
                                                      .exp_avg(momentum)
                                                      .exp_avg_sq(moments.at(kVariancePrefix)));
}

}  // namespace

at::Tensor Optimizer::Member::GetView(const at::Tensor& buffer) const {
  return buffer.detach().narrow(0, offset, c10::multiply_integers(shape)).view(shape);
}

Optimizer::Optimizer(const TorchTensors& parameters, const TrainOptions& options, double peak_rate,
                     const Tensors& state, int finished_step_count)
    : options_(options), peak_rate_(peak_rate) {
  const bool sgd = options.optimizer == OptimizerKind::kSgd;
  std::vector<optim::OptimizerParamGroup> torch_groups;
  for (const auto [in_neck, decays] :
       std::views::cartesian_product(std::array{true, false}, std::array{true, false})) {
    Group group{.rate_factor = in_neck ? 1 : options.backbone_rate_fraction};
    int64_t size = 0;
    for (const auto& [index, entry] : std::views::enumerate(parameters)) {
      const auto& [name, parameter] = entry;
      if (name.starts_with(kNeckPrefix) != in_neck || (parameter.dim() > 1) != decays) continue;
      group.members.push_back({name, static_cast<size_t>(index), size, parameter.sizes().vec()});
      size += parameter.numel();
    }
    if (group.members.empty()) continue;
    group.values = at::empty({size}, parameters.begin()->second.options());
    group.moments[kMomentumPrefix] = at::zeros_like(group.values);
    if (!sgd) group.moments[kVariancePrefix] = at::zeros_like(group.values);
    for (const Member& member : group.members) {
      const at::Tensor& parameter = parameters.at(member.name);
      parameter.set_data(member.GetView(group.values).copy_(parameter.detach()));
      for (const auto& [prefix, moment] : group.moments) {
        if (!state.contains(prefix + member.name)) continue;
        member.GetView(moment).copy_(
            ToTorch(FindWeight(state, prefix + member.name, member.shape)));
      }
    }
    torch_groups.emplace_back(std::vector{group.values}, MakeGroupOptions(options, decays));
    groups_.push_back(std::move(group));
  }
  if (sgd) {
    optimizer_ = std::make_unique<optim::SGD>(torch_groups, optim::SGDOptions(0));
  } else {
    optimizer_ = std::make_unique<optim::AdamW>(torch_groups);
  }
  for (const Group& group : groups_) {
    optimizer_->state()[group.values.unsafeGetTensorImpl()] =
        MakeGroupState(group.moments, finished_step_count);
  }
}

Optimizer::~Optimizer() = default;

void Optimizer::Step(int step, const std::vector<at::Tensor>& gradients,
                     const at::Tensor& normalizer) {
  const double progress = (step + 0.5) / options_.steps;
  const double rate = peak_rate_ * std::min(progress / kWarmUpFraction,
                                            1 - progress * (1 - options_.final_rate_fraction));
  std::vector<at::Tensor> flat_gradients;
  for (const auto& [group, torch_group] : std::views::zip(groups_, optimizer_->param_groups())) {
    const std::vector<at::Tensor> parts(
        std::from_range, std::views::transform(group.members, [&](const Member& member) {
          return gradients[member.index].flatten();
        }));
    flat_gradients.push_back(group.values.mutable_grad() = at::cat(parts));
    if (normalizer.defined()) flat_gradients.back().div_(normalizer);
    torch_group.options().set_lr(rate * group.rate_factor);
  }
  if (options_.optimizer == OptimizerKind::kSgd) {
    const at::Tensor excess = (at::cat(flat_gradients).norm() / kMaxGradientNorm).clamp_min(1);
    for (const at::Tensor& gradient : flat_gradients) gradient.div_(excess);
  }
  optimizer_->step();
}

Tensors Optimizer::GetState() const {
  TorchTensors state;
  for (const Group& group : groups_) {
    for (const auto& [prefix, moment] : group.moments) {
      const at::Tensor copy = moment.cpu();
      for (const Member& member : group.members) state[prefix + member.name] = member.GetView(copy);
    }
  }
  return FromTorch(state);
}

}  // namespace vinea
