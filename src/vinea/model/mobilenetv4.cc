#include "vinea/model/mobilenetv4.h"

#include <fmt/format.h>

#include <array>
#include <initializer_list>

#include "vinea/model/neck.h"

namespace vinea {
namespace {

// The universal inverted bottleneck: an optional depthwise convolution on each side of the
// expansion. A kernel of 0 leaves it out.
struct Bottleneck {
  int first_kernel;
  int middle_kernel;
  int hidden_channels;
};

// A 3x3 convolution that halves the map, then a 1x1.
Value RunPlainStage(Layers& layers, Value map, int stage, int hidden_channels, int channels) {
  const auto apply_conv = [&](int block, ConvSpec spec) {
    spec.name = fmt::format("blocks.{}.{}.conv", stage, block);
    spec.norm = fmt::format("blocks.{}.{}.bn1", stage, block);
    map = layers.Conv(map, spec);
  };
  apply_conv(0, {.channels = hidden_channels, .kernel = 3, .stride = 2});
  apply_conv(1, {.channels = channels});
  return map;
}

// The first block halves the map, and the others are residual.
Value RunBottleneckStage(Layers& layers, Value map, int stage, int channels,
                         std::initializer_list<Bottleneck> blocks) {
  int index = 0;
  for (const Bottleneck& block : blocks) {
    const std::string name = fmt::format("blocks.{}.{}", stage, index);
    const Value input = map;
    const auto apply_conv = [&](const char* conv_name, ConvSpec spec) {
      if (spec.kernel == 0) return;
      spec.name = fmt::format("{}.{}.conv", name, conv_name);
      spec.norm = fmt::format("{}.{}.bn", name, conv_name);
      map = layers.Conv(map, spec);
    };
    apply_conv("dw_start", {.channels = input.channels,
                            .kernel = block.first_kernel,
                            .depthwise = true,
                            .activation = Activation::kNone});
    apply_conv("pw_exp", {.channels = block.hidden_channels});
    apply_conv("dw_mid", {.channels = block.hidden_channels,
                          .kernel = block.middle_kernel,
                          .stride = index == 0 ? 2 : 1,
                          .depthwise = true});
    apply_conv("pw_proj", {.channels = channels, .activation = Activation::kNone});
    if (index > 0) map = layers.Add(input, map, name);
    ++index;
  }
  return map;
}

// The first layers have few weights but the most memory traffic, and edge features transfer across
// domains.
std::vector<Value> RunFrozenStages(Layers& layers, const Value& image) {
  const Value stem = layers.Conv(
      image, {.name = "conv_stem", .norm = "bn1", .channels = 32, .kernel = 3, .stride = 2});
  return {RunPlainStage(layers, stem, 0, 32, 32)};
}

// The backbone's maps at strides 8, 16 and 32.
std::array<Value, 3> RunBackboneStages(Layers& layers, const std::vector<Value>& features) {
  const Value at8 = RunPlainStage(layers, features.front(), 1, 96, 64);
  const Value at16 = RunBottleneckStage(
      layers, at8, 2, 96,
      {{5, 5, 192}, {0, 3, 192}, {0, 3, 192}, {0, 3, 192}, {0, 3, 192}, {3, 0, 384}});
  const Value at32 = RunBottleneckStage(
      layers, at16, 3, 128,
      {{3, 3, 576}, {5, 5, 512}, {0, 5, 512}, {0, 5, 384}, {0, 3, 512}, {0, 3, 512}});
  return {at8, at16, at32};
}

FeatureMaps RunTrainableStages(Layers& layers, const std::vector<Value>& features) {
  const auto [at8, at16, at32] = RunBackboneStages(layers, features);
  const Value detail = ProjectChannels(layers, at8, "at8", 2);
  const Value fine = layers.Add(detail, ProjectChannels(layers, at16, "at16"), "neck.detail");
  return {{features.front(), 4},
          {at8, 8},
          {FuseFeatureMaps(layers, fine, ProjectChannels(layers, at32, "at32")), 16}};
}

FeatureMaps RunLiteTrainableStages(Layers& layers, const std::vector<Value>& features) {
  const auto [at8, at16, at32] = RunBackboneStages(layers, features);
  return {{features.front(), 4}, {at8, 8}, {RunSeparableNeck(layers, at8, at16, at32), 16}};
}

}  // namespace

Architecture MakeMobileNetV4Lite() {
  Architecture architecture = MakeMobileNetV4Small();
  architecture.name = "mobilenetv4-lite";
  architecture.run_trainable_stages = RunLiteTrainableStages;
  architecture.weight_bits = 7;
  return architecture;
}

Architecture MakeMobileNetV4Small() {
  return {.name = "mobilenetv4-small",
          .backbone = {"timm/mobilenetv4_conv_small.e2400_r224_in1k",
                       "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"},
          .stride_px = 16,
          .object_px = 72,
          .run_frozen_stages = RunFrozenStages,
          .run_trainable_stages = RunTrainableStages};
}

}  // namespace vinea
