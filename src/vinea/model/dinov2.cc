#include "vinea/model/dinov2.h"

#include <fmt/format.h>

#include "vinea/model/neck.h"

namespace vinea {
namespace {

constexpr int kPatchPx = 14;
constexpr int kChannels = 384;
constexpr int kHeadCount = 6;
constexpr int kBlockCount = 12;
constexpr int kPositionGrid = 37;
// The neck reads the tokens after every third block: early ones for edges, late ones for semantics.
constexpr int kBlocksPerTap = 3;

Value RunTransformerBlock(Layers& layers, Value tokens, int index) {
  const std::string name = fmt::format("encoder.layer.{}.", index);
  const Value normalized = layers.LayerNorm(tokens, name + "norm1");
  const Value query = layers.Linear(normalized, name + "attention.attention.query", kChannels);
  const Value key = layers.Linear(normalized, name + "attention.attention.key", kChannels);
  const Value value = layers.Linear(normalized, name + "attention.attention.value", kChannels);
  Value update = layers.Attention(query, key, value, kHeadCount);
  update = layers.Linear(update, name + "attention.output.dense", kChannels);
  tokens = layers.Add(tokens, layers.Scale(update, name + "layer_scale1.lambda1"), name + "sum1");

  update = layers.LayerNorm(tokens, name + "norm2");
  update = layers.Gelu(layers.Linear(update, name + "mlp.fc1", 4 * kChannels));
  update = layers.Linear(update, name + "mlp.fc2", kChannels);
  return layers.Add(tokens, layers.Scale(update, name + "layer_scale2.lambda1"), name + "sum2");
}

std::vector<Value> RunFrozenStages(Layers& layers, const Value& image) {
  const Value patches = layers.Conv(image, {.name = "embeddings.patch_embeddings.projection",
                                            .channels = kChannels,
                                            .kernel = kPatchPx,
                                            .stride = kPatchPx,
                                            .activation = Activation::kNone});
  Value tokens = layers.EmbedTokens(patches, "embeddings", kPositionGrid);
  std::vector<Value> taps;
  for (int index = 0; index < kBlockCount; ++index) {
    tokens = RunTransformerBlock(layers, tokens, index);
    if ((index + 1) % kBlocksPerTap == 0) {
      taps.push_back(layers.ReshapeToMap(layers.LayerNorm(tokens, "layernorm"), patches));
    }
  }
  // Patches are too coarse for a mask boundary, so the mask head also reads the pixels.
  return {layers.Concat(taps, "taps"), image};
}

FeatureMaps RunTrainableStages(Layers& layers, const std::vector<Value>& features) {
  const Value fine = ProjectChannels(layers, features.front(), "taps");
  return {{features.back(), 1},
          {fine, kPatchPx},
          {FuseFeatureMaps(layers, fine, ProjectChannels(layers, fine, "down", 2)), kPatchPx}};
}

}  // namespace

Architecture MakeDinov2Small() {
  return {.name = "dinov2-small",
          .backbone = {"facebook/dinov2-small",
                       "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
          .large_backbone = true,
          .stride_px = kPatchPx,
          .object_px = 60,
          // Attention needs more context.
          .sample_px = 24 * kPatchPx,
          .run_frozen_stages = RunFrozenStages,
          .run_trainable_stages = RunTrainableStages};
}

}  // namespace vinea
