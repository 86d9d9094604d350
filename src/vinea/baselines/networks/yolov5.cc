#include "vinea/baselines/networks/yolov5.h"

#include <fmt/format.h>

#include "vinea/baselines/networks/anchors.h"
#include "vinea/model/neck.h"

namespace vinea {
namespace {

// Each layer is named by its number in the published diagram.
class Builder {
 public:
  Builder(Layers& layers, int channels) : layers_(layers), channels_(channels) {}

  // `width` is in multiples of the first layer's channels.
  Value Conv(const Value& map, int layer, int width, int kernel, int stride) {
    return RunConvUnit(map, std::to_string(layer), width * channels_, kernel, stride);
  }

  // A cross-stage partial block: half of the channels pass through the bottlenecks, and half bypass
  // them.
  Value RunCspBlock(const Value& map, int layer, int width, int bottleneck_count, bool shortcuts) {
    const int half_channels = width * channels_ / 2;
    Value main_branch = RunConvUnit(map, fmt::format("{}.through", layer), half_channels);
    for (int index = 0; index < bottleneck_count; ++index) {
      const std::string name = fmt::format("{}.{}", layer, index);
      const Value next = RunConvUnit(RunConvUnit(main_branch, name + ".1", half_channels),
                                     name + ".2", half_channels, 3);
      main_branch = shortcuts ? layers_.Add(main_branch, next, AddNeckPrefix(name)) : next;
    }
    return ConcatAndProject(
        {main_branch, RunConvUnit(map, fmt::format("{}.around", layer), half_channels)}, layer,
        2 * half_channels);
  }

  // Spatial pyramid pooling over windows of 5, 9 and 13 cells, each from the one before.
  Value RunSppf(const Value& map, int layer) {
    std::vector<Value> pooled = {RunConvUnit(map, fmt::format("{}.in", layer), map.channels / 2)};
    while (pooled.size() < 4) pooled.push_back(layers_.MaxPool(pooled.back(), 5, 1));
    return ConcatAndProject(pooled, layer, map.channels);
  }

 private:
  Value ConcatAndProject(const std::vector<Value>& maps, int layer, int channels) {
    return RunConvUnit(layers_.Concat(maps, AddNeckPrefix(fmt::format("{}.joined", layer))),
                       fmt::format("{}.out", layer), channels);
  }

  Value RunConvUnit(const Value& map, const std::string& name, int channels, int kernel = 1,
                    int stride = 1) {
    return RunNeckConv(layers_, map, name,
                       {.channels = channels,
                        .kernel = kernel,
                        .stride = stride,
                        .activation = Activation::kSilu});
  }

  Layers& layers_;
  int channels_;
};

std::vector<Value> RunFrozenStages(Layers& /*layers*/, const Value& image) { return {image}; }

template <int kChannels, int kDepth>
FeatureMaps RunTrainableStages(Layers& layers, const std::vector<Value>& features) {
  Builder builder(layers, kChannels);
  const auto run_stage = [&](const Value& map, int layer, int width, int bottleneck_count) {
    return builder.RunCspBlock(builder.Conv(map, layer, width, 3, 2), layer + 1, width,
                               bottleneck_count, true);
  };
  const Value at4 = run_stage(builder.Conv(features.front(), 0, 1, 6, 2), 1, 2, kDepth);
  const Value at8 = run_stage(at4, 3, 4, 2 * kDepth);
  const Value at16 = run_stage(at8, 5, 8, 3 * kDepth);
  const Value at32 = builder.RunSppf(run_stage(at16, 7, 16, kDepth), 9);

  // The path aggregation neck: down from the coarsest map to the finest, and up again.
  const auto merge = [&](const Value& a, const Value& b, int layer, int width) {
    return builder.RunCspBlock(layers.Concat({a, b}, AddNeckPrefix(std::to_string(layer - 1))),
                               layer, width, kDepth, false);
  };
  const Value top = builder.Conv(at32, 10, 8, 1, 1);
  const Value lateral = builder.Conv(merge(layers.Upsample(top), at16, 13, 8), 14, 4, 1, 1);
  const Value fine = merge(layers.Upsample(lateral), at8, 17, 4);
  const Value middle = merge(builder.Conv(fine, 18, 4, 3, 2), lateral, 20, 8);
  const Value coarse = merge(builder.Conv(middle, 21, 8, 3, 2), top, 23, 16);
  return {{fine, 8}, {middle, 16}, {coarse, 32}};
}

template <int kChannels, int kDepth>
Architecture MakeYoloV5(std::string_view name) {
  return {.name = name,
          .stride_px = 16,
          .object_px = 56,
          .learning_rate = 4e-3F,
          .mosaic_probability = 1,
          .run_frozen_stages = RunFrozenStages,
          .run_trainable_stages = RunTrainableStages<kChannels, kDepth>,
          .box_head = &kAnchorHead,
          .mask_head = nullptr,
          .prefers_float = true};
}

}  // namespace

std::array<Architecture, 5> MakeYoloV5Variants() {
  return {MakeYoloV5<16, 1>("yolov5n"), MakeYoloV5<32, 1>("yolov5s"), MakeYoloV5<48, 2>("yolov5m"),
          MakeYoloV5<64, 3>("yolov5l"), MakeYoloV5<80, 4>("yolov5x")};
}

}  // namespace vinea
