#pragma once

// Only the torch/ directories include LibTorch.

#include <ATen/core/Tensor.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "vinea/model/model.h"
#include "vinea/train/augmentation.h"
#include "vinea/train/torch/torch_head.h"

namespace vinea {

using TorchTensors = std::map<std::string, at::Tensor>;

[[nodiscard]] at::Tensor ToTorch(const Tensor& tensor);
[[nodiscard]] Tensors FromTorch(const TorchTensors& tensors);

// The weights of the head that predicts a teacher's features, which no model keeps.
inline constexpr std::string_view kFeatureHeadPrefix = "neck.distillation.";

// The `pixels` of each sample as bytes, samples x rows x columns x RGB, ready for CopyToDevice().
[[nodiscard]] at::Tensor StackImages(std::span<const TrainingSample> samples,
                                     cv::Mat TrainingSample::* pixels, at::Device device);

// A network in LibTorch. Several threads may run it at once.
class TorchNetwork {
 public:
  struct Heads {
    int classes = 1;
    bool masks = false;
    // Above 0, a head for training alone predicts this many channels of a teacher's features.
    int feature_channels = 0;
    // Above 0, the backbone's linear layers get trainable LoRA factors of this rank.
    int lora_rank = 0;
  };
  // The tensors are on the network's device, and all but `features` are floats.
  struct Outputs {
    // The box head's values, sample by sample or region by region.
    at::Tensor cells;
    // The logits of each region (model/mask_head.h); undefined if there is none.
    at::Tensor masks;
    // The prediction of a teacher's features.
    at::Tensor features;
  };

  // Neck weights missing from `weights` are initialized randomly. Activations have type
  // `precision`.
  TorchNetwork(const Architecture& architecture, Heads heads, Tensors weights, uint64_t seed,
               at::ScalarType precision, at::Device device = at::kCPU);

  // Backbone features of samples of one size. Extends `ranges`, if not null, to each layer's
  // output.
  [[nodiscard]] std::vector<at::Tensor> RunBackbone(std::span<const TrainingSample> samples,
                                                    Ranges* ranges = nullptr);
  // The same for StackImages() bytes, which are first resized by `scale`.
  [[nodiscard]] std::vector<at::Tensor> RunBackbone(const at::Tensor& images, double scale = 1,
                                                    Ranges* ranges = nullptr);

  // Uses batch statistics. Only one thread at a time may set `track_statistics`. `head` runs
  // the custom operations, if the architecture has any.
  [[nodiscard]] Outputs RunTrainingPass(const std::vector<at::Tensor>& features,
                                        std::span<const BatchRegion> regions, bool track_statistics,
                                        TorchHead* head = nullptr);
  [[nodiscard]] Outputs RunInference(const std::vector<at::Tensor>& features,
                                     std::span<const BatchRegion> regions = {},
                                     Ranges* ranges = nullptr);

  // The trainable tensors.
  [[nodiscard]] const TorchTensors& GetParameters() const { return parameters_; }
  // The parameters and the running statistics.
  [[nodiscard]] TorchTensors GetState() const;
  [[nodiscard]] Tensors GetTrainedWeights() const { return FromTorch(GetState()); }
  [[nodiscard]] const Architecture& GetArchitecture() const { return architecture_; }
  [[nodiscard]] int GetClassCount() const { return heads_.classes; }
  [[nodiscard]] at::Device GetDevice() const { return device_; }
  // The frozen weights, with their initial values.
  [[nodiscard]] const Tensors& GetFrozenWeights() const { return frozen_; }

 private:
  class TorchLayers;

  [[nodiscard]] Outputs RunHeads(TorchLayers& layers, const std::vector<at::Tensor>& features,
                                 std::span<const BatchRegion> regions) const;

  const Architecture& architecture_;
  Heads heads_;
  at::ScalarType precision_;
  at::Device device_;
  Tensors initial_weights_;
  Tensors frozen_;
  Rng rng_;
  // Filled by the constructor's tracing pass; their keys are constant afterwards.
  TorchTensors constants_;
  TorchTensors parameters_;
  TorchTensors statistics_;
};

}  // namespace vinea
