#include "vinea/baselines/networks/embedding.h"

#include "vinea/core/error.h"
#include "vinea/model/box_head.h"
#include "vinea/model/neck.h"
#include "vinea/model/program_directory.h"
#include "vinea/model/trainer.h"

namespace vinea {
namespace {

std::vector<Value> RunFrozenStages(Layers& /*layers*/, const Value& image) { return {image}; }

// Nothing is pretrained, so every layer is part of the neck, which is initialized randomly.
// It ends in a single cell without pooling, because bunches differ in the positions of their
// berries.
FeatureMaps RunTrainableStages(Layers& layers, const std::vector<Value>& features) {
  Value map = features.front();
  int index = 0;
  for (const auto& [channels, stride] :
       {std::pair(16, 2), {32, 2}, {48, 1}, {64, 2}, {64, 1}, {64, 2}, {128, 3}}) {
    map = RunNeckConv(layers, map, std::to_string(index++),
                      {.channels = channels, .kernel = 3, .stride = stride});
  }
  return {.coarse = {map, kEmbeddingSidePx}};
}

Value PredictEmbedding(Layers& layers, const FeatureMaps& maps, int /*class_count*/) {
  return layers.Predict(maps.coarse.map, AddNeckPrefix("embedding"),
                        std::vector<float>(kEmbeddingLength));
}

constexpr BoxHead kEmbeddingHead{"embedding", PredictEmbedding};

}  // namespace

const Architecture& GetEmbeddingArchitecture() {
  static const Architecture kArchitecture{.name = "bunch-embedding",
                                          .stride_px = kEmbeddingSidePx,
                                          .object_px = kEmbeddingSidePx,
                                          .run_frozen_stages = RunFrozenStages,
                                          .run_trainable_stages = RunTrainableStages,
                                          .box_head = &kEmbeddingHead};
  return kArchitecture;
}

Model LoadEmbedding(const std::filesystem::path& file) {
  Model model = LoadModel(
      (file.empty() ? GetBundledDirectory() / "models/embedding.safetensors" : file).string());
  if (model.architecture != GetEmbeddingArchitecture().name) {
    throw InputError("{}: is not an embedding. `vinea train-embedding` makes one.", file.string());
  }
  return model;
}

Model TrainEmbedding(const EmbeddingJob& job, const Context& context) {
  Model result;
  reinterpret_cast<decltype(&VineaTrainEmbedding)>(LoadTrainerSymbol("VineaTrainEmbedding"))(
      job, context, result);
  return result;
}

}  // namespace vinea
