#include "vinea/baselines/networks/resnet.h"

#include <fmt/format.h>

namespace vinea {

Value ResNet::RunStem(Layers& layers, const Value& image) const {
  const Value stem = layers.Conv(
      image, {.name = "conv1", .norm = "bn1", .channels = 64, .kernel = 7, .stride = 2});
  return RunStage(layers, layers.MaxPool(stem, 3, 2), 1);
}

Value ResNet::RunStage(Layers& layers, Value map, int stage) const {
  const int width = 32 << stage;
  const int channels = bottlenecks ? 4 * width : width;
  for (int block = 0; block < blocks.at(stage - 1); ++block) {
    const std::string name = fmt::format("layer{}.{}", stage, block);
    const int stride = block == 0 && stage > 1 ? 2 : 1;
    const auto conv = [&](const Value& input, const std::string& kernel, const std::string& norm,
                          ConvSpec spec) {
      spec.name = fmt::format("{}.{}", name, kernel);
      spec.norm = fmt::format("{}.{}", name, norm);
      spec.fixed_norm = true;
      return layers.Conv(input, spec);
    };
    const ConvSpec spatial{.channels = width, .kernel = 3, .stride = stride};
    ConvSpec last{.channels = channels, .activation = Activation::kNone};
    Value branch;
    if (bottlenecks) {
      branch = conv(conv(map, "conv1", "bn1", {.channels = width}), "conv2", "bn2", spatial);
      branch = conv(branch, "conv3", "bn3", last);
    } else {
      branch = conv(conv(map, "conv1", "bn1", spatial), "conv2", "bn2",
                    {.channels = channels, .kernel = 3, .activation = Activation::kNone});
    }
    if (stride > 1 || map.channels != channels) {
      last.stride = stride;
      map = conv(map, "downsample.0", "downsample.1", last);
    }
    map = layers.Relu(layers.Add(map, branch, name), name + ".relu");
  }
  return map;
}

}  // namespace vinea
