#include "vinea/track/keyframes.h"

#include <gtest/gtest.h>

#include <cmath>

#include "vinea/core/error.h"

namespace vinea {
namespace {

std::vector<int> ApplyRule(const KeyframeRule& rule, double rate_hz, int frame_count) {
  std::vector<int> selected;
  for (int i = 0; i < frame_count; ++i) {
    if (rule({i + 1, std::round(1000 * i / rate_hz) / 1000})) selected.push_back(i + 1);
  }
  return selected;
}

TEST(Keyframes, EveryNthStartsWithTheFirst) {
  EXPECT_EQ(ApplyRule(SelectEveryNthFrame(3), 10, 8), (std::vector{1, 4, 7}));
  EXPECT_THROW(static_cast<void>(SelectEveryNthFrame(0)), InputError);
}

TEST(Keyframes, RateIsIndependentOfTheFrameRate) {
  const KeyframeRule rule = SelectFramesAtRate(15);
  EXPECT_EQ(ApplyRule(rule, 10, 4), (std::vector{1, 2, 3, 4}));
  EXPECT_EQ(ApplyRule(rule, 15, 4), (std::vector{1, 2, 3, 4}));
  EXPECT_EQ(ApplyRule(rule, 29.97, 6), (std::vector{1, 3, 5}));
  EXPECT_EQ(ApplyRule(rule, 60, 10), (std::vector{1, 5, 9}));
}

TEST(Keyframes, SelectsFramesWithBoxes) {
  EXPECT_EQ(ApplyRule(SelectFramesWithBoxes({{}, {Detection()}, {}, {Detection()}}), 10, 6),
            (std::vector{2, 4}));
}

}  // namespace
}  // namespace vinea
