#include "vinea/model/mask_head.h"

#include "vinea/core/error.h"
#include "vinea/model/neck.h"

namespace vinea {
namespace {

constexpr int kFinestSide = MaskGrid().side / MaskGrid().block;
constexpr const char* kLogitsName = "masks.logits";

cv::Point GetPixelPosition(const MaskGrid& grid, int index) {
  const int position = index / (grid.block * grid.block);
  const int columns = grid.side / grid.block;
  return grid.block * cv::Point(position % columns, position / columns) +
         cv::Point(index % grid.block, index / grid.block % grid.block);
}

// An hourglass network, so that every logit depends on the whole box: of two touching objects, the
// target is identified only by which one fills the box (Birodkar et al. 2021).
Value RunHourglass(Layers& layers, const FeatureMaps& maps, const Value& regions) {
  const auto conv = [&](const Value& map, const std::string& name, int channels, int stride = 1) {
    return RunNeckConv(layers, map, "masks." + name,
                       {.channels = channels, .kernel = 3, .stride = stride});
  };
  const auto pool = [&](const Level& level, const std::string& name, int side) {
    return layers.RoiAlign(level, regions, side, AddNeckPrefix("masks." + name + ".pooled"));
  };
  const auto project = [&](const Value& map, const std::string& name, int channels) {
    return RunNeckConv(layers, map, "masks." + name,
                       {.channels = channels, .activation = Activation::kNone});
  };
  const auto merge = [&](const Value& a, const Value& b, const std::string& name) {
    return conv(layers.Add(a, b, AddNeckPrefix("masks." + name + ".sum")), name, a.channels);
  };
  const auto downsample = [&](const Value& map, const Level& level, const std::string& name,
                              int side, int channels) {
    const Value downsampled = conv(map, name + ".halved", channels, 2);
    return merge(downsampled, project(pool(level, name, side), name + ".level", channels), name);
  };
  const auto upsample = [&](const Value& map, const Value& skip, const std::string& name) {
    return merge(skip, layers.Upsample(project(map, name + ".narrowed", skip.channels)), name);
  };

  // Raw pixels are pooled at twice the resolution, and first converted to features.
  const Value edges = maps.fine.stride_px == 1
                          ? conv(pool(maps.fine, "edges", 2 * kFinestSide), "pixels", 32, 2)
                          : pool(maps.fine, "edges", kFinestSide);
  const Value at32 = conv(edges, "edges", 32);
  const Value at16 = downsample(at32, maps.middle, "parts", kFinestSide / 2, 64);
  const Value at8 = downsample(at16, maps.coarse, "objects", kFinestSide / 4, 96);
  const Value at4 = RunResidualBlock(layers, conv(at8, "whole.halved", 96, 2), "masks.whole");
  return upsample(upsample(upsample(at4, at8, "up8"), at16, "up16"), at32, "up32");
}

}  // namespace

const MaskHead kHourglassMaskHead{{}, RunHourglass};

Value PredictMasks(Layers& layers, const Architecture& architecture, const FeatureMaps& maps,
                   const Value& regions) {
  if (!architecture.SupportsMaskHead()) throw InputError("{} has no mask head", architecture.name);
  const auto& [grid, compute_features] = *architecture.mask_head;
  return layers.Predict(compute_features(layers, maps, regions), AddNeckPrefix(kLogitsName),
                        std::vector<float>(grid.block * grid.block));
}

MaskGrid MaskGrid::FromArchitecture(const Architecture& architecture) {
  return architecture.SupportsMaskHead() ? architecture.mask_head->grid : MaskGrid();
}

cv::Mat MaskGrid::UnpackValues(std::span<const float> values) const {
  CV_Assert(std::ssize(values) == GetValueCount());
  cv::Mat1f image(side, side);
  for (int index = 0; index < GetValueCount(); ++index)
    image(GetPixelPosition(*this, index)) = values[index];
  return image;
}

void MaskGrid::PackValues(const cv::Mat& image, std::span<float> values) const {
  for (int index = 0; index < GetValueCount(); ++index)
    values[index] = image.at<float>(GetPixelPosition(*this, index));
}

bool HasMaskHead(const Model& model) {
  return model.weights.contains(AddNeckPrefix(kLogitsName) + ".weight");
}

}  // namespace vinea
