#pragma once

#include <memory>
#include <vector>

#include "vinea/model/trainer.h"
#include "vinea/train/torch/network.h"

namespace torch::optim {
class Optimizer;
}

namespace vinea {

// torch::optim's AdamW, or its SGD with Nesterov momentum, with a linear warm-up and a linear decay
// of the learning rate.
class Optimizer {
 public:
  // `state` is a checkpoint's, or empty. The parameters become views of the optimizer's buffers.
  Optimizer(const TorchTensors& parameters, const TrainOptions& options, double peak_rate,
            const Tensors& state, int finished_step_count = 0);
  ~Optimizer();

  // `gradients` are in the order of the parameters, and are divided by `normalizer` if that is
  // defined. `step` counts from 0.
  void Step(int step, const std::vector<at::Tensor>& gradients, const at::Tensor& normalizer = {});

  [[nodiscard]] Tensors GetState() const;

 private:
  struct Member {
    std::string name;
    // Among all parameters.
    size_t index;
    // In each of the group's buffers.
    int64_t offset;
    std::vector<int64_t> shape;

    [[nodiscard]] at::Tensor GetView(const at::Tensor& buffer) const;
  };
  // Parameters with one learning rate and weight decay, in one buffer: torch::optim launches
  // several kernels for each tensor, which for hundreds of tensors takes longer than a GPU's step.
  struct Group {
    double rate_factor = 1;
    std::vector<Member> members;
    at::Tensor values;
    // The moments, by their prefix in a checkpoint. torch::optim updates them in place.
    TorchTensors moments;
  };

  TrainOptions options_;
  double peak_rate_;
  std::vector<Group> groups_;
  std::unique_ptr<torch::optim::Optimizer> optimizer_;
};

}  // namespace vinea
