#include "vinea/baselines/torch/anchor_loss.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

namespace vinea {
namespace {

TEST(AssignAnchors, AssignsThreeCellsPerAnchorOfSimilarSize) {
  // 200x200 is within a factor of four of 59x119, and of the three anchors of the last level.
  const auto anchors = AssignAnchors({{320, 320}, 1}, MakeCenteredBox({100, 120}, {200, 200}));
  ASSERT_EQ(anchors.size(), 12);
  EXPECT_EQ(std::ranges::count(anchors, 1, &AnchorGrid::Anchor::level), 3);
  // The center is at 3.125, 3.75 in the cells of the last level.
  for (const cv::Point cell : {cv::Point(3, 3), cv::Point(2, 3), cv::Point(3, 4)})
    EXPECT_EQ(std::ranges::count(anchors, cell, &AnchorGrid::Anchor::cell), 3);
}

double GetCompleteIou(const Box& a, const Box& b) {
  const auto make_row = [](const Box& box) {
    return at::tensor({GetCenter(box).x, GetCenter(box).y, box.width, box.height}).unsqueeze(0);
  };
  return ComputeCompleteIou(make_row(a), make_row(b)).item<double>();
}

TEST(ComputeCompleteIou, MatchesAnalyticValues) {
  EXPECT_NEAR(GetCompleteIou({1, 2, 3, 4}, {1, 2, 3, 4}), 1, 1e-9);
  // IoU 1/3, and centers 1 apart in a hull whose diagonal is the root of 13.
  EXPECT_NEAR(GetCompleteIou({0, 0, 2, 2}, {1, 0, 2, 2}), 1.0 / 3 - 1.0 / 13, 1e-9);
  // IoU 1/3 about one center; v = (2 / pi (atan 2 - atan 0.5))^2 = 0.167826.
  EXPECT_NEAR(GetCompleteIou({-2, -1, 4, 2}, {-1, -2, 2, 4}), 1.0 / 3 - 0.028166 / 0.834493, 1e-5);
}

TEST(ComputeAnchorLoss, ConvergesToGroundTruthBoxAndClass) {
  const AnchorGrid grid{{96, 64}, 3};
  const std::vector<std::vector<Annotation>> annotations = {
      {}, {{.box = {21, 9, 40, 50}, .category = 2}}};
  const size_t values_per_sample = grid.GetOffset({AnchorGrid::kLevels});
  at::Tensor logits = at::zeros({2, static_cast<int64_t>(values_per_sample)});
  for (int step = 0; step < 150; ++step) {
    logits.set_requires_grad(true);
    const at::Tensor gradient =
        torch::autograd::grad({ComputeAnchorLoss(grid, logits, annotations).sum}, {logits}).front();
    logits = logits.detach().sub(gradient.sign(), (150.0 - step) / 1500);
  }
  const std::span output(logits.const_data_ptr<float>(), 2 * values_per_sample);
  size_t positive_count = 0;
  grid.ForEach([&](const AnchorGrid::Anchor& anchor) {
    EXPECT_LT(output[grid.GetOffset(anchor) + AnchorGrid::kObject], -5);
    const float* values = &output[values_per_sample + grid.GetOffset(anchor)];
    if (values[AnchorGrid::kObject] < 0) return;
    ++positive_count;
    EXPECT_GT(ComputeIou(AnchorGrid::DecodeBox(anchor, values), annotations[1][0].box), 0.95);
    EXPECT_GT(values[AnchorGrid::kFirstClass + 2], 5);
    EXPECT_LT(values[AnchorGrid::kFirstClass + 1], -5);
  });
  EXPECT_EQ(positive_count, AssignAnchors(grid, annotations[1][0].box).size());
}

}  // namespace
}  // namespace vinea
