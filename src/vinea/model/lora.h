#pragma once

#include <string_view>

#include "vinea/model/safetensors.h"

// Low-rank adaptation (LoRA, Hu et al. 2021). A model file holds only the two factors of each
// linear layer's update, so a fine-tuned transformer takes megabytes and shares the hub's backbone.

namespace vinea {

// Appended to a layer's name: the rank x inputs factor, and the outputs x rank factor.
inline constexpr const char* kLoraDownSuffix = ".lora_down";
inline constexpr const char* kLoraUpSuffix = ".lora_up";

[[nodiscard]] inline bool IsLoraFactor(std::string_view name) {
  return name.ends_with(kLoraDownSuffix) || name.ends_with(kLoraUpSuffix);
}

// Adds each pair's product to its layer's matrix. Throws InputError if the shapes do not match.
void MergeLoraFactors(Tensors& weights);

}  // namespace vinea
