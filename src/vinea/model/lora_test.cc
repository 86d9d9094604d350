#include "vinea/model/lora.h"

#include <gtest/gtest.h>

#include "vinea/core/error.h"

namespace vinea {
namespace {

Tensors MakeWeights() {
  return {{"layer.weight", {{2, 3}, {1, 0, 0, 0, 1, 0}}},
          {"layer.lora_down", {{1, 3}, {1, 2, 3}}},
          {"layer.lora_up", {{2, 1}, {10, -1}}}};
}

TEST(MergeLoraFactors, AddsTheProductToTheMatrix) {
  Tensors weights = MakeWeights();
  MergeLoraFactors(weights);
  EXPECT_EQ(weights["layer.weight"].values, (std::vector<float>{11, 20, 30, -1, -1, -3}));
}

TEST(MergeLoraFactors, RejectsFactorsOfAnotherShape) {
  for (const auto& [name, tensor] : MakeWeights()) {
    Tensors weights = MakeWeights();
    weights[name] = {{2, 2}, {1, 2, 3, 4}};
    EXPECT_THROW(MergeLoraFactors(weights), InputError) << name;
  }
}

}  // namespace
}  // namespace vinea
