#pragma once

#include "vinea/train/torch/network.h"

namespace vinea {

// An exponential moving average of a network's weights and running statistics. Its
// decay rises from 0, so that the initial weights have little influence.
class WeightAverage {
 public:
  // `checkpoint` may contain an earlier GetState(). With a `decay` of 0, the average is `weights`.
  WeightAverage(TorchTensors weights, double decay, const Tensors& checkpoint);

  // `step` counts from 0.
  void Update(int step);

  [[nodiscard]] Tensors GetWeights() const { return FromTorch(decay_ > 0 ? average_ : weights_); }
  [[nodiscard]] Tensors GetState() const;

 private:
  TorchTensors weights_;
  double decay_;
  TorchTensors average_;
};

}  // namespace vinea
