#include "vinea/infer/input_size.h"

#include <gtest/gtest.h>

#include <vector>

namespace vinea {
namespace {

float EstimateSize(const std::vector<Detection>& detections) {
  return EstimateInputPx(detections, {1000, 1000}, 80, 640);
}

TEST(EstimateInputPx, ScalesObjectsToRequestedSize) {
  EXPECT_NEAR(EstimateSize({{{0, 0, 200, 200}, 0.8F}}), 400, 1);
  EXPECT_NEAR(EstimateSize({{{0, 0, 40, 160}, 0.8F}}), 1000, 1);
}

TEST(EstimateInputPx, KeepsInitialSizeWithoutConfidentDetections) {
  EXPECT_EQ(EstimateSize({}), 640);
  EXPECT_NEAR(EstimateSize({{{0, 0, 20, 20}, 0.05F}}), 640, 1);
}

TEST(EstimateInputPx, WeightsWholeBunchAboveFragments) {
  std::vector<Detection> detections(6, {{0, 0, 100, 100}, 0.55F});
  detections.push_back({{0, 0, 300, 300}, 0.75F});
  EXPECT_LT(EstimateSize(detections), 330);
}

}  // namespace
}  // namespace vinea
