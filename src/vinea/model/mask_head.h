#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "vinea/core/box.h"
#include "vinea/model/model.h"

namespace vinea {

// Output layout of a mask head: `side` x `side` logits over the region of a box.
struct MaskGrid {
  int side = 64;
  // The region's size relative to the box's. The margin provides background context.
  double region_scale = 1.25;
  // Each position of the head's last map predicts `block` x `block` logits.
  int block = 2;

  bool operator==(const MaskGrid&) const = default;

  [[nodiscard]] static MaskGrid FromArchitecture(const Architecture& architecture);
  [[nodiscard]] int GetValueCount() const { return side * side; }
  [[nodiscard]] Box GetRegion(const Box& box) const {
    return MakeCenteredBox(GetCenter(box), box.size() * region_scale);
  }
  // Convert between the head's output order and a square CV_32F image.
  [[nodiscard]] cv::Mat UnpackValues(std::span<const float> values) const;
  void PackValues(const cv::Mat& image, std::span<float> values) const;
};

struct MaskHead {
  MaskGrid grid;
  // A map of grid.side / grid.block cells a side for each of `regions`.
  Value (*compute_features)(Layers&, const FeatureMaps& maps, const Value& regions) = nullptr;
};

// The class-agnostic logits of a MaskGrid for each of `regions`.
[[nodiscard]] Value PredictMasks(Layers& layers, const Architecture& architecture,
                                 const FeatureMaps& maps, const Value& regions);

// Ignores `model.ensemble_members`.
[[nodiscard]] bool HasMaskHead(const Model& model);

}  // namespace vinea
