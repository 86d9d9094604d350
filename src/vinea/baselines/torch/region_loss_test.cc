#include "vinea/baselines/torch/region_loss.h"

#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

namespace vinea {
namespace {

const std::vector<Annotation> kObjects = {{.box = {8, 10, 30, 44}, .category = 1},
                                          {.box = {40, 0, 24, 64}, .crowd = true}};

TEST(ComputeProposalLoss, EqualsLn2PerNegativeImageForZeroLogits) {
  Rng rng(2, 0);
  const std::vector<std::vector<Annotation>> objects(2);
  const at::Tensor output = at::zeros({2, int64_t{256 + 64 + 16 + 4 + 1} * 15});
  const TensorLoss loss = ComputeProposalLoss({{64, 64}}, output, objects, rng);
  EXPECT_NEAR(loss.sum.item<double>(), 2 * std::numbers::ln2, 1e-5);
  EXPECT_EQ(loss.normalizer.item<double>(), 2);
}

TEST(ComputeRegionLoss, IsZeroOnlyForGroundTruthClassAndDeltas) {
  const RegionRow layout{2};
  const std::vector<BatchRegion> regions = {{0, {6, 12, 30, 38}}, {0, {0, 0, 10, 10}}};
  const at::Tensor rows = at::zeros({2, layout.GetSize()});
  const auto compute_loss = [&] {
    return ComputeRegionLoss(layout, rows, regions, {&kObjects, 1}).item<double>();
  };
  rows[0][RegionRow::kCorners + 2] = 30;
  rows[1][RegionRow::kCorners] = 30;
  EXPECT_GT(compute_loss(), 0.01);
  const BoxDelta delta = ComputeBoxDelta(regions[0].box, kObjects[0].box);
  for (int index = 0; index < 4; ++index) {
    rows[0][layout.GetDeltaOffset(1) + index] = delta.at(index) / RegionRow::kDeltaUnits.at(index);
  }
  EXPECT_NEAR(compute_loss(), 0, 1e-6);
  rows[1][RegionRow::kCorners] = 0;
  EXPECT_GT(compute_loss(), 0.01);
}

TEST(SampleRegions, AddsGroundTruthAndExcludesProposalsInCrowds) {
  Rng rng(0, 0);
  const Box background(0, 0, 10, 10);
  EXPECT_EQ(SampleRegions({background, {45, 5, 10, 10}, {3, 3, 0, 9}}, kObjects, rng),
            (std::vector{kObjects[0].box, background}));
}

TEST(ProposalGrid, RanksHighestScoringBoxFirst) {
  const ProposalGrid grid{{64, 64}};
  std::vector<float> values(size_t{256 + 64 + 16 + 4 + 1} * 15);
  const size_t anchor = 100;
  const size_t first = (grid.GenerateAnchors(0).size() + anchor) * ProposalGrid::kValues;
  values[first] = 5;
  std::ranges::copy(ComputeBoxDelta(grid.GenerateAnchors(1)[anchor], kObjects[0].box),
                    &values[first + 1]);
  EXPECT_GT(ComputeIou(grid.ProposeRegions(values).front(), kObjects[0].box), 0.9999);
}

}  // namespace
}  // namespace vinea
