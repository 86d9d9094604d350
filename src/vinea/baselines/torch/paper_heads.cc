#include "vinea/baselines/torch/paper_heads.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include <ranges>

#include "vinea/baselines/networks/mask_rcnn.h"
#include "vinea/baselines/networks/paper_architectures.h"
#include "vinea/baselines/torch/anchor_loss.h"
#include "vinea/baselines/torch/region_loss.h"
#include "vinea/train/torch/roi_align.h"
#include "vinea/train/torch/torch_head.h"

namespace vinea {
namespace {

// `pyramid` has the maps of each of the kPooledLevels.
at::Tensor AlignInPyramid(std::span<const Value> pyramid, std::span<const BatchRegion> regions,
                          int side) {
  std::vector<at::Tensor> pooled;
  std::vector<int64_t> output_indices(regions.size());
  int64_t pooled_count = 0;
  for (int level = 0; level < kPooledLevels; ++level) {
    std::vector<BatchRegion> level_regions;
    for (size_t index = 0; index < regions.size(); ++index) {
      if (SelectPyramidLevel(regions[index].box) != level) continue;
      level_regions.push_back(regions[index]);
      output_indices[index] = pooled_count++;
    }
    if (level > 0 && level_regions.empty()) continue;
    pooled.push_back(AlignRegions(GetTensor(pyramid[level]), ProposalGrid::GetStridePx(level),
                                  level_regions, side)
                         .permute({0, 2, 3, 1}));
  }
  const at::Tensor order = at::tensor(output_indices).to(pooled.front().device());
  return at::cat(pooled).index_select(0, order).permute({0, 3, 1, 2});
}

class AnchorHead final : public TorchHead {
 public:
  using TorchHead::TorchHead;

  [[nodiscard]] TensorLoss ComputeLoss(const at::Tensor& output) const override {
    const HeadLayout& layout = GetTargets().layout;
    return ComputeAnchorLoss({layout.input_px, layout.class_count}, output, GetTargets().objects);
  }
};

class RegionHead final : public TorchHead {
 public:
  using TorchHead::TorchHead;

  Value RunCustomOp(const CustomOp& op, const std::vector<Value>& inputs) override {
    if (op.type == kProposeRegionsOp) return {ProposeRegions(inputs)};
    if (op.type == kRegionCornersOp) return {StackCorners(GetRegions(inputs.front()))};
    return {AlignInPyramid(std::span(inputs).subspan(1), GetRegions(inputs.front()), op.side),
            op.channels};
  }

  [[nodiscard]] TensorLoss ComputeLoss(const at::Tensor& output) const override {
    const auto& [layout, objects, rng] = GetTargets();
    TensorLoss loss = ComputeProposalLoss({layout.input_px}, proposals_, objects, *rng);
    loss.sum = loss.sum + ComputeRegionLoss({layout.class_count}, output, regions_, objects);
    return loss;
  }

 private:
  std::span<const BatchRegion> ProposeRegions(const std::vector<Value>& predictions) {
    const at::Tensor& finest = GetTensor(predictions.front());
    const ProposalGrid grid{cv::Size(cv::Size2l(finest.size(2), finest.size(1))) *
                            ProposalGrid::GetStridePx(0)};
    const auto flatten = [](const Value& level) { return GetTensor(level).flatten(1); };
    proposals_ =
        at::cat(std::ranges::to<std::vector>(std::views::transform(predictions, flatten)), 1);
    const at::Tensor values = proposals_.detach().cpu();
    const std::span all(values.const_data_ptr<float>(), values.numel());
    const HeadTargets& targets = GetTargets();
    for (int sample_index = 0; sample_index < values.size(0); ++sample_index) {
      std::vector<Box> boxes =
          grid.ProposeRegions(all.subspan(sample_index * values.size(1), values.size(1)));
      if (!targets.objects.empty()) {
        boxes = SampleRegions(std::move(boxes), targets.objects[sample_index], *targets.rng);
      }
      for (const Box& box : boxes) regions_.push_back({sample_index, box});
    }
    return regions_;
  }

  [[nodiscard]] at::Tensor StackCorners(std::span<const BatchRegion> regions) const {
    std::vector<float> corners;
    for (const BatchRegion& region : regions) {
      const cv::Rect2f box = region.box;
      corners.insert(corners.end(), {box.x, box.y, box.br().x, box.br().y});
    }
    return at::tensor(corners).view({-1, RegionRow::kCorners}).to(proposals_.device());
  }

  // The first stage's output for each sample, and the regions of the second stage.
  at::Tensor proposals_;
  std::vector<BatchRegion> regions_;
};

}  // namespace

void RegisterPaperTorchHeads() {
  RegisterPaperArchitectures();
  RegisterTorchHead(kAnchorHead, CreateTorchHead<AnchorHead>);
  RegisterTorchHead(kRegionHead, CreateTorchHead<RegionHead>);
}

}  // namespace vinea
