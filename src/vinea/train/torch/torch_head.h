#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <span>
#include <vector>

#include "vinea/model/box_head.h"
#include "vinea/train/mask_targets.h"
#include "vinea/train/torch/loss.h"

namespace vinea {

// The ground truth of one training pass. It is empty in inference.
struct HeadTargets {
  HeadLayout layout;
  // For each sample.
  std::span<const std::vector<Annotation>> objects;
  Rng* rng = nullptr;
};

// The LibTorch implementation of a BoxHead, for one forward pass.
class TorchHead {
 public:
  explicit TorchHead(const HeadTargets& targets) : targets_(targets) {}
  virtual ~TorchHead() = default;

  // Throws std::logic_error unless it is overridden.
  virtual Value RunCustomOp(const CustomOp& op, const std::vector<Value>& inputs);
  [[nodiscard]] virtual TensorLoss ComputeLoss(const at::Tensor& output) const = 0;

 protected:
  [[nodiscard]] const HeadTargets& GetTargets() const { return targets_; }

 private:
  HeadTargets targets_;
};

using TorchHeadFactory = std::unique_ptr<TorchHead> (*)(const HeadTargets&);

template <typename Head>
std::unique_ptr<TorchHead> CreateTorchHead(const HeadTargets& targets) {
  return std::make_unique<Head>(targets);
}

// Not thread-safe. kCellHead is always registered.
void RegisterTorchHead(const BoxHead& head, TorchHeadFactory factory);

// Returns null if `head` is not registered.
[[nodiscard]] std::unique_ptr<TorchHead> MakeTorchHead(const BoxHead& head,
                                                       const HeadTargets& targets = {});

// The contents of a Value in this back end.
[[nodiscard]] inline const at::Tensor& GetTensor(const Value& value) {
  return std::any_cast<const at::Tensor&>(value.handle);
}
[[nodiscard]] inline std::span<const BatchRegion> GetRegions(const Value& value) {
  return std::any_cast<std::span<const BatchRegion>>(value.handle);
}

}  // namespace vinea
