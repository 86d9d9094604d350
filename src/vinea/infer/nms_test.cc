#include "vinea/infer/nms.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

TEST(ApplySoftNms, MergesDuplicatesAndKeepsNeighbor) {
  const auto kept = ApplySoftNms({{{98, 0, 50, 100}, 0.8F},
                                  {{102, 0, 50, 100}, 0.8F},
                                  {{135, 0, 50, 100}, 0.7F},
                                  {{100, 0, 50, 100}, 0.6F, 1}},
                                 {.min_score = 0.3F});
  ASSERT_EQ(kept.size(), 3);
  EXPECT_NEAR(kept[0].box.x, 100, 1e-9);
  EXPECT_NEAR(kept[1].box.x, 135, 1e-9);
  EXPECT_LT(kept[1].score, 0.7F);
  EXPECT_EQ(kept[2].category, 1);
  EXPECT_EQ(kept[2].score, 0.6F);
}

TEST(ApplySoftNms, MinScoreOnlyTruncatesResult) {
  cv::RNG random(3);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<Detection> candidates(80);
    for (Detection& candidate : candidates) {
      candidate = {{random.uniform(0., 100.), random.uniform(0., 100.), 40, 60},
                   random.uniform(0.01F, 1.F)};
    }
    const auto all = ApplySoftNms(candidates, {.min_score = 0.001F});
    const auto confident = ApplySoftNms(candidates, {.min_score = 0.4F});
    EXPECT_TRUE(std::ranges::is_sorted(all, std::greater(), &Detection::score));
    ASSERT_EQ(std::ssize(confident),
              std::ranges::count_if(all, [](const auto& d) { return d.score >= 0.4F; }));
    for (size_t index = 0; index < confident.size(); ++index)
      EXPECT_EQ(confident[index].box, all[index].box);
  }
}

TEST(FuseWeightedBoxes, ComputesWeightedMeanOverAllPasses) {
  const std::vector<ForwardPassResult> passes = {
      {.boxes = {{{0, 0, 50, 50}, 0.8F}, {{200, 0, 50, 50}, 0.8F}}},
      {.boxes = {{{4, 0, 50, 50}, 0.8F}}, .weight = 3}};
  const auto fused = FuseWeightedBoxes(passes, 0.1F);
  ASSERT_EQ(fused.size(), 2);
  EXPECT_NEAR(fused[0].box.x, 2, 1e-9);
  EXPECT_FLOAT_EQ(fused[0].score, 0.8F);
  EXPECT_FLOAT_EQ(fused[1].score, 0.2F);
}

}  // namespace
}  // namespace vinea
