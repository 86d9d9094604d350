#include "vinea/baselines/networks/mask_rcnn.h"

#include <fmt/format.h>

#include "vinea/baselines/networks/onnx_regions.h"
#include "vinea/baselines/networks/regions.h"
#include "vinea/baselines/networks/resnet.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/neck.h"

namespace vinea {
namespace {

using Names = std::span<const std::string>;

constexpr int kChannels = 256;

// No layer after the backbone is normalized.
Value RunPlainConv(Layers& layers, const Value& map, const std::string& name, int kernel,
                   Activation activation, int channels = kChannels) {
  return layers.Conv(map, {.name = AddNeckPrefix(name),
                           .channels = channels,
                           .kernel = kernel,
                           .activation = activation});
}

template <const ResNet& kResNet>
std::vector<Value> RunFrozenStages(Layers& layers, const Value& image) {
  return {kResNet.RunStem(layers, image)};
}

template <const ResNet& kResNet>
FeatureMaps RunTrainableStages(Layers& layers, const std::vector<Value>& features) {
  std::vector<Value> stages = features;
  for (int stage = 2; stage <= 4; ++stage) {
    stages.push_back(kResNet.RunStage(layers, stages.back(), stage));
  }
  FeatureMaps maps{
      {stages[1], 8}, {stages[2], 16}, {stages[3], 32}, std::vector<Level>(stages.size())};
  Value top_down;
  for (int level = kPooledLevels - 1; level >= 0; --level) {
    const std::string name = fmt::format("pyramid.{}", level);
    const Value lateral = RunPlainConv(layers, stages[level], name + ".side", 1, Activation::kNone);
    top_down = top_down.channels == 0
                   ? lateral
                   : layers.Add(lateral, layers.Upsample(top_down), AddNeckPrefix(name));
    maps.pyramid[level] = {RunPlainConv(layers, top_down, name + ".out", 3, Activation::kNone),
                           ProposalGrid::GetStridePx(level)};
  }
  return maps;
}

Value AlignInPyramid(Layers& layers, const FeatureMaps& maps, const Value& regions, int side,
                     const std::string& name) {
  std::vector<Value> inputs = {regions};
  for (const Level& level : maps.pyramid) inputs.push_back(level.map);
  const auto add_nodes = [](OnnxGraph& graph, Names names, int output_side) {
    return AddPyramidAlign(graph, names.subspan(1), names.front(), output_side);
  };
  return layers.RunCustomOp({kPyramidAlignOp, add_nodes, name, kChannels, side}, inputs);
}

// Proposes regions, then classifies and refines each. The result has one RegionRow for each.
Value PredictRegions(Layers& layers, const FeatureMaps& maps, int class_count) {
  std::vector<Level> levels = maps.pyramid;
  levels.push_back({layers.MaxPool(levels.back().map, 1, 2), 2 * levels.back().stride_px});
  std::vector<Value> proposals;
  proposals.reserve(levels.size());
  for (const Level& level : levels) {
    proposals.push_back(
        layers.Predict(RunPlainConv(layers, level.map, "proposals.hidden", 3, Activation::kRelu),
                       AddNeckPrefix("proposals"),
                       std::vector<float>(size_t{ProposalGrid::kShapes} * ProposalGrid::kValues)));
  }
  const Value regions = layers.RunCustomOp(
      {kProposeRegionsOp,
       [](OnnxGraph& graph, Names inputs, int) { return AddProposals(graph, inputs); }},
      proposals);

  Value features = AlignInPyramid(layers, maps, regions, 7, AddNeckPrefix("regions.pooled"));
  features = layers.Dense(features, AddNeckPrefix("regions.1"), 7, 1024);
  features = layers.Dense(features, AddNeckPrefix("regions.2"), 1, 1024);
  const RegionRow row{class_count};
  const Value prediction = layers.Predict(features, std::string(kPredictorName),
                                          std::vector<float>(row.GetSize() - RegionRow::kCorners));
  const Value corners = layers.RunCustomOp(
      {kRegionCornersOp, [](OnnxGraph&, Names inputs, int) { return inputs.front(); }}, {regions});
  return layers.FlattenAndConcat({corners, prediction});
}

Value ComputeRegionMaskFeatures(Layers& layers, const FeatureMaps& maps, const Value& regions) {
  Value map = AlignInPyramid(layers, maps, regions, 14, AddNeckPrefix("masks.pooled"));
  for (int index = 1; index <= 4; ++index) {
    map = RunPlainConv(layers, map, fmt::format("masks.{}", index), 3, Activation::kRelu);
  }
  // Together, a transposed convolution with a kernel and a stride of 2.
  return layers.PixelShuffle(
      RunPlainConv(layers, map, "masks.up", 1, Activation::kRelu, 4 * kChannels));
}

std::vector<Detection> DecodeRegions(const HeadLayout& head_layout, std::span<const float> rows,
                                     float min_score) {
  const RegionRow layout{head_layout.class_count};
  std::vector<Detection> boxes;
  for (size_t first = 0; first < rows.size(); first += layout.GetSize()) {
    const std::vector<double> probabilities = layout.ComputeProbabilities(&rows[first]);
    for (int category = 0; category < layout.class_count; ++category) {
      const auto score = static_cast<float>(probabilities[category + 1]);
      if (score >= min_score)
        boxes.push_back({layout.DecodeBox(&rows[first], category), score, category});
    }
  }
  return boxes;
}

constexpr MaskHead kRegionMaskHead{{28, 1, 1}, ComputeRegionMaskFeatures};

template <const ResNet& kResNet>
Architecture MakeMaskRcnn(std::string_view name, const Backbone& backbone) {
  return {.name = name,
          .backbone = backbone,
          .stride_px = 16,
          .object_px = 60,
          .sample_px = 256,
          .learning_rate = 4e-4F,
          .run_frozen_stages = RunFrozenStages<kResNet>,
          .run_trainable_stages = RunTrainableStages<kResNet>,
          .box_head = &kRegionHead,
          .mask_head = &kRegionMaskHead};
}

}  // namespace

const BoxHead kRegionHead{"regions", PredictRegions, DecodeRegions, AddRegionDecoding};

std::array<Architecture, 3> MakeMaskRcnnVariants() {
  return {MakeMaskRcnn<kResNet18>(
              "maskrcnn-r18", {"timm/resnet18.a1_in1k",
                               "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"}),
          MakeMaskRcnn<kResNet50>(
              "maskrcnn-r50", {"timm/resnet50.a1_in1k",
                               "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"}),
          MakeMaskRcnn<kResNet101>("maskrcnn-r101", {"timm/resnet101.a1_in1k"})};
}

}  // namespace vinea
