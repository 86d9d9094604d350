#include "vinea/adapt/frame_selection.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

std::vector<int> MakeKeyframes(int count, int spacing) {
  std::vector<int> keyframes(count);
  for (int index = 0; index < count; ++index) keyframes[index] = 1 + index * spacing;
  return keyframes;
}

TEST(SelectFramesToLabel, RespectsFrameRangeAndBudget) {
  cv::RNG rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto count = static_cast<int>(std::exp(rng.uniform(0., 9.)));
    const auto keyframes = MakeKeyframes(count, rng.uniform(1, 30));
    const int budget = rng.uniform(1, 200);
    const auto frames = SelectFramesToLabel(keyframes, budget);
    ASSERT_FALSE(frames.empty());
    EXPECT_LE(std::ssize(frames), budget);
    EXPECT_GE(frames.front(), 1);
    EXPECT_LE(frames.back(), keyframes.back());
    EXPECT_EQ(std::ranges::adjacent_find(frames, std::greater_equal()), frames.end());
  }
}

TEST(SelectFramesToLabel, CoversOneHourVideoInSegmentsOfConsecutiveKeyframes) {
  const auto frames = SelectFramesToLabel(MakeKeyframes(18'000, 6), 160);
  ASSERT_EQ(frames.size(), 160);
  EXPECT_LT(frames.front(), 10'000);
  EXPECT_EQ(frames[15] - frames[0], 15 * 6);
  EXPECT_GT(frames.back(), 98'000);
}

TEST(SelectFramesToLabel, AddsNoFrameInAPause) {
  std::vector<int> keyframes = MakeKeyframes(40, 3);
  for (int index = 20; index < 40; ++index) keyframes[index] += 1000;
  EXPECT_EQ(SelectFramesToLabel(keyframes, 160), keyframes);
}

TEST(SelectFramesToLabel, SubdividesTheKeyframesOfAShortVideo) {
  EXPECT_EQ(SelectFramesToLabel(MakeKeyframes(11, 4), 160), MakeKeyframes(21, 2));
}

TEST(GetFramesNearKeyframes, IncludesFramesWithinHalfASecond) {
  EXPECT_EQ(GetFramesNearKeyframes(std::vector{1, 20}, 21, 4),
            (std::vector{1, 2, 3, 18, 19, 20, 21}));
}

}  // namespace
}  // namespace vinea
