#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/model/layers.h"

namespace vinea {

// Pretrained weights on the Hugging Face hub.
struct Backbone {
  std::string name;
  // Of its model.safetensors; empty to accept any revision.
  std::string sha256;
};

struct FeatureMaps {
  Level fine;
  Level middle;
  Level coarse;
  // For a head that reads a feature pyramid, finest first.
  std::vector<Level> pyramid;
};

// Defined in box_head.h and mask_head.h. These two are vinea's own.
struct BoxHead;
struct MaskHead;
extern const BoxHead kCellHead;
extern const MaskHead kHourglassMaskHead;

// A network, split into frozen and trainable stages so that training can skip or cache the former.
struct Architecture {
  std::string_view name;
  // Has an empty name for a network that trains from scratch.
  Backbone backbone;
  // A large backbone is not stored in the model file, which holds its name and hash. Training
  // computes its features once per sample, and inference runs in floating point.
  bool large_backbone = false;
  // Input sides are multiples of twice this stride. For kCellHead, it is the coarse map's
  // stride.
  int stride_px = 0;
  // The nominal object size in training, as the square root of a box's area.
  float object_px = 0;
  // The defaults of TrainOptions.
  int sample_px = 320;
  float learning_rate = 2e-3F;
  float mosaic_probability = 0;
  // From an image to features. Never trained.
  std::vector<Value> (*run_frozen_stages)(Layers&, const Value& image) = nullptr;
  // From the frozen stages' features to the feature maps that the heads read: the rest of the
  // backbone, and the neck.
  FeatureMaps (*run_trainable_stages)(Layers&, const std::vector<Value>& features) = nullptr;
  const BoxHead* box_head = &kCellHead;
  // Null if it cannot have one.
  const MaskHead* mask_head = &kHourglassMaskHead;
  // It runs in floating point, although it can be exported in INT8.
  bool prefers_float = false;
  // Of the INT8 kernels. With 7, a sum of two products fits 16 bits, so a CPU without VNNI can use
  // its unsigned by signed multiplication without saturating.
  int weight_bits = 8;

  [[nodiscard]] bool RunsInInt8() const { return !large_backbone && !prefers_float; }
  [[nodiscard]] bool SupportsMaskHead() const { return mask_head != nullptr; }
};

// vinea's own, then those that a later layer has appended. Appending is not thread-safe.
[[nodiscard]] std::deque<Architecture>& GetArchitectureRegistry();

// Throws InputError, listing the valid names, if `name` is unknown.
[[nodiscard]] const Architecture& FindArchitecture(std::string_view name);

// Weights whose names start with these are not the backbone's.
inline constexpr std::string_view kNeckPrefix = "neck.";
inline constexpr std::string_view kPredictorName = "neck.boxes";

}  // namespace vinea
