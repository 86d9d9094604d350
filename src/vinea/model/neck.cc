#include "vinea/model/neck.h"

#include "vinea/model/architecture.h"

namespace vinea {
namespace {

constexpr int kSeparableChannels = 96;

// MobileNetV4's block with a depthwise convolution on each side of the expansion.
Value RunInvertedResidual(Layers& layers, const Value& map, const std::string& name) {
  const int hidden_channels = 2 * map.channels;
  Value update = RunNeckConv(
      layers, map, name + ".mix",
      {.channels = map.channels, .kernel = 3, .depthwise = true, .activation = Activation::kNone});
  update = RunNeckConv(layers, update, name + ".expand", {.channels = hidden_channels});
  update = RunNeckConv(layers, update, name + ".filter",
                       {.channels = hidden_channels, .kernel = 3, .depthwise = true});
  update = RunNeckConv(layers, update, name + ".project",
                       {.channels = map.channels, .activation = Activation::kNone});
  return layers.Add(map, update, AddNeckPrefix(name));
}

// Spatial pyramid pooling (He et al. 2014), over windows of 5, 9 and 13 cells.
Value PoolPyramid(Layers& layers, const Value& map) {
  std::vector levels = {RunNeckConv(layers, map, "pyramid", {.channels = kSeparableChannels})};
  for (int level = 0; level < 3; ++level) levels.push_back(layers.MaxPool(levels.back(), 5, 1));
  return layers.Concat(levels, AddNeckPrefix("pyramid.levels"));
}

}  // namespace

std::string AddNeckPrefix(const std::string& name) { return std::string(kNeckPrefix) + name; }

Value RunNeckConv(Layers& layers, const Value& map, const std::string& name, ConvSpec spec) {
  spec.name = AddNeckPrefix(name + ".conv");
  spec.norm = AddNeckPrefix(name + ".bn");
  return layers.Conv(map, spec);
}

Value RunResidualBlock(Layers& layers, const Value& map, const std::string& name) {
  ConvSpec spec{.channels = map.channels, .kernel = 3};
  const Value hidden = RunNeckConv(layers, map, name + ".1", spec);
  spec.activation = Activation::kNone;
  return layers.Add(map, RunNeckConv(layers, hidden, name + ".2", spec), AddNeckPrefix(name));
}

Value ProjectChannels(Layers& layers, const Value& map, const std::string& name, int stride) {
  return RunNeckConv(layers, map, name,
                     {.channels = kNeckChannels,
                      .kernel = stride == 1 ? 1 : 3,
                      .stride = stride,
                      .activation = Activation::kNone});
}

Value FuseFeatureMaps(Layers& layers, const Value& fine, const Value& coarse) {
  Value map = layers.Add(fine, layers.Upsample(RunResidualBlock(layers, coarse, "coarse")),
                         AddNeckPrefix("sum"));
  map = RunResidualBlock(layers, map, "fine1");
  map = RunResidualBlock(layers, map, "fine2");
  return RunNeckConv(layers, map, "head", {.channels = kNeckChannels, .kernel = 3});
}

Value RunSeparableNeck(Layers& layers, const Value& at8, const Value& at16, const Value& at32) {
  const auto project = [&](const Value& map, const char* name, int kernel = 1, int stride = 1) {
    return RunNeckConv(layers, map, name,
                       {.channels = kSeparableChannels,
                        .kernel = kernel,
                        .stride = stride,
                        .activation = Activation::kNone});
  };
  const Value context = project(PoolPyramid(layers, at32), "context");
  const Value coarse = RunInvertedResidual(
      layers, layers.Add(project(at32, "at32"), context, AddNeckPrefix("context.sum")), "coarse");
  const Value detail = project(at8, "at8", 3, 2);
  const Value fine = layers.Add(detail, project(at16, "at16"), AddNeckPrefix("detail"));
  Value map = layers.Add(fine, layers.Upsample(coarse), AddNeckPrefix("sum"));
  for (const char* name : {"fine1", "fine2"}) map = RunInvertedResidual(layers, map, name);
  return RunNeckConv(layers, map, "head", {.channels = kSeparableChannels, .kernel = 3});
}

}  // namespace vinea
