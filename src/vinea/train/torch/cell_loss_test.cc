#include "vinea/train/torch/cell_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <numbers>

#include "vinea/train/torch/mask_loss.h"
#include "vinea/train/torch/network.h"

namespace vinea {
namespace {

const CellGrid kGrid{{128, 96}, 16, 2};
const std::vector<Annotation> kObjects = {{.box = {10, 10, 40, 60}},
                                          {.box = {35, 20, 30, 50}, .category = 1},
                                          {.box = {90, 10, 30, 30}, .crowd = true}};

at::Tensor MakeRandomOutput(uint64_t seed = 7) {
  Tensor output{{1, kGrid.GetCellCount(), kGrid.GetValuesPerCell()}};
  output.values.resize(static_cast<size_t>(kGrid.GetCellCount()) * kGrid.GetValuesPerCell());
  cv::RNG(seed).fill(output.values, cv::RNG::NORMAL, -0.3, 0.5);
  return ToTorch(output);
}

CellTargets AssignTargets(const std::vector<Annotation>& objects) {
  return AssignCellTargets(kGrid, MakeRandomOutput(), {&objects, 1});
}

TEST(AssignCellTargets, GivesEachObjectCellsInsideItAndIgnoresCrowds) {
  const CellTargets targets = AssignTargets(kObjects);
  const at::Tensor logarithms = targets.distances.log().contiguous();
  std::vector<int> positive_counts(2);
  for (int cell = 0; cell < kGrid.GetCellCount(); ++cell) {
    EXPECT_EQ(targets.weights[0][cell].item<float>() == 0,
              kObjects[2].box.contains(kGrid.GetCenter(cell)));
    if (targets.scores[0][cell].max().item<float>() == 0) continue;
    const auto category = targets.scores[0][cell].argmax().item<int>();
    ++positive_counts[category];
    const Box box = kGrid.DecodeBox(cell, logarithms[0][cell].const_data_ptr<float>());
    EXPECT_GT(ComputeIou(box, kObjects[category].box), 0.9999);
  }
  EXPECT_GE(std::ranges::min(positive_counts), 3);
}

TEST(AssignCellTargets, ScalesTheTargetOfASoftLabel) {
  const auto get_max_score = [](const Annotation& object) {
    return AssignTargets({object}).scores.max().item<float>();
  };
  const Box box = kObjects[0].box;
  EXPECT_EQ(get_max_score({.box = box, .score = 0.9}), get_max_score({.box = box}));
  EXPECT_FLOAT_EQ(get_max_score({.box = box, .score = 0.35, .crowd = true}),
                  get_max_score({.box = box}) / 2);
}

TEST(ComputeCellLoss, MatchesTheFocalLossOfANegativeImage) {
  const TensorLoss loss = ComputeCellLoss(
      at::zeros({1, kGrid.GetCellCount(), kGrid.GetValuesPerCell()}), AssignTargets({}));
  // Every score is 0.5 against a target of 0.
  EXPECT_NEAR(loss.sum.item<double>(),
              kGrid.GetCellCount() * kGrid.class_count * std::numbers::ln2 / 4, 1e-3);
  EXPECT_EQ(loss.normalizer.item<double>(), 0);
}

TEST(MakeDistillationTargets, ConvergeToTeacherOutputs) {
  const at::Tensor teacher = MakeRandomOutput(1);
  const CellTargets targets = MakeDistillationTargets(teacher);
  at::Tensor output = MakeRandomOutput(2);
  constexpr int kStepCount = 120;
  for (int step = 0; step < kStepCount; ++step) {
    output = output.detach().set_requires_grad(true);
    const at::Tensor gradient =
        torch::autograd::grad({ComputeCellLoss(output, targets).sum}, {output}).front();
    output = output - gradient.sign() * (0.1 * (kStepCount - step) / kStepCount);
  }
  EXPECT_LT((output - teacher).abs().mean().item<double>(), 0.01);
}

TEST(ComputeMaskLoss, MatchesAnalyticValue) {
  // With probabilities of 0.5, the smoothed Dice coefficient is (2 + 1) / (2 + 2 + 1).
  const std::vector<float> targets = {1, 1, 0, 0};
  EXPECT_NEAR(ComputeMaskLoss(at::zeros({1, 4}), targets).item<double>(), std::numbers::ln2 + 0.4,
              1e-6);
}

}  // namespace
}  // namespace vinea
