#include "vinea/cli/progress_line.h"

#include <gtest/gtest.h>

namespace vinea::cli {
namespace {

TEST(ProgressLineTest, FormatsRateAndRemainingTime) {
  EXPECT_EQ(FormatProgress({"Counting", "frames", 120, 500}, 60),
            "Counting: 120 of 500 frames, 60 a second, 0:07 left");
  EXPECT_EQ(FormatProgress({"Training", "steps", 0, 1000, "loss 1.2"}, 0.25),
            "Training: 0 of 1000 steps, 0.25 a second, 1:06:40 left, loss 1.2");
  EXPECT_EQ(FormatProgress({"Counting", "frames", 7, 5}, 0), "Counting: 7 frames");
}

TEST(ProgressLineTest, ThrottlesLogAndMeasuresRateFromResumedStep) {
  std::string log;
  {
    ProgressLine line([&](std::string_view text) { log += text; }, false);
    for (int step = 0; step <= 150; ++step) {
      line.Update({"Training", "steps", 850 + step, 1000},
                  ProgressLine::Clock::time_point(std::chrono::milliseconds(100 * step)));
    }
  }
  EXPECT_EQ(log,
            "Training: 860 of 1000 steps, 10 a second, 0:14 left\n"
            "Training: 960 of 1000 steps, 10 a second, 0:04 left\n"
            "Training: 1000 of 1000 steps, 10 a second\n");
}

}  // namespace
}  // namespace vinea::cli
