#include "vinea/train/torch/roi_align.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/rand.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

namespace vinea {
namespace {

TEST(AlignRegions, SamplesLinearRampAtBinCenters) {
  // Each cell holds the x of its center, in pixels, plus 1000 in the second sample.
  const at::Tensor ramp = at::arange(20, at::kFloat).add(0.5).mul(8).expand({2, 1, 10, 20});
  const at::Tensor maps = ramp.add(at::arange(2, at::kFloat).mul(1000).view({2, 1, 1, 1}));
  const BatchRegion region{1, {21, 10, 100, 50}};
  const at::Tensor pooled = AlignRegions(maps, 8, {&region, 1}, 4);
  for (int bin = 0; bin < 4; ++bin)
    EXPECT_NEAR(pooled[0][0][2][bin].item<float>(), 1000 + 21 + 25 * (bin + 0.5), 1e-3);
}

// For a linear map A, y . A x = x . A' y.
TEST(AlignRegions, BackwardIsAdjointOfForward) {
  const at::Tensor maps = at::rand({2, 3, 9, 7}).set_requires_grad(true);
  const std::vector<BatchRegion> regions = {
      {0, {-9, 3, 30, 50}}, {1, {5, 6, 2, 3}}, {0, {0, 0, 28, 36}}};
  const at::Tensor pooled = AlignRegions(maps, 4, regions, 5);
  const at::Tensor output_gradient = at::rand(pooled.sizes());
  const at::Tensor gradient = torch::autograd::grad({pooled}, {maps}, {output_gradient}).front();
  EXPECT_NEAR(pooled.mul(output_gradient).sum().item<float>(),
              maps.mul(gradient).sum().item<float>(), 1e-3);
}

TEST(AlignRegionsByMatrices, EqualsAlignRegions) {
  const at::Tensor maps = at::rand({2, 3, 9, 7});
  const std::vector<BatchRegion> regions = {
      {1, {-9, 3, 30, 50}}, {1, {5, 6, 2, 3}}, {0, {0, 0, 28, 36}}};
  EXPECT_TRUE(AlignRegionsByMatrices(maps, 4, regions, 5)
                  .allclose(AlignRegions(maps, 4, regions, 5), 1e-5, 1e-6));
}

}  // namespace
}  // namespace vinea
