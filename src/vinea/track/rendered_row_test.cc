// The default tracker on rendered video.

#include <gtest/gtest.h>

#include <algorithm>

#include "vinea/core/testing.h"
#include "vinea/count/demo.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/flow_tracker.h"

namespace vinea {
namespace {

class RoundTripTest : public testing::TestWithParam<bool> {};

TEST_P(RoundTripTest, CountsEachBunchOnceAndMapsIt) {
  const ScopedTestDirectory directory;
  const RowOptions row = AddRoundTripPath({.seed = 2,
                                           .bunches = 18,
                                           .size = {640, 360},
                                           .frames_per_second = 8,
                                           .pergola = GetParam()});
  const auto true_count =
      static_cast<double>(WriteSyntheticRow(row, directory.GetPath(), {.threads = 2}).size());
  const Keyframes keyframes{.detector =
                                MakeKeyframeDetector(ReadDetections(directory / "det.txt").boxes)};
  const TrackerOptions options{.score_threshold = 0.55};
  TrackingData data =
      CollectTrackingData(directory / "video.mp4", keyframes, options, {.threads = 2});
  const TrackingResult result = AssociateTracklets(data, options);
  EXPECT_NEAR(static_cast<double>(result.counted.size()) / true_count, 1, 0.12);
  EXPECT_FALSE(result.background.empty());
  EXPECT_TRUE(result.warnings.empty());

  // The unit is the camera's distance, which is 1 to 1.8 m on a row of 3 m.
  double max_x = 0;
  for (const TrackedBunch& bunch : result.counted) {
    max_x = std::max(max_x, bunch.map_position.value_or({}).x);
  }
  EXPECT_NEAR(max_x, 2.3, 0.8);

  // Poses drift on a long row, so loop closures must link the passes without them.
  for (FlowFrame& frame : data.frames.frames) frame.camera.reset();
  const size_t count_with_closures = AssociateTracklets(data, options).counted.size();
  data.loop_closures.clear();
  EXPECT_GE(AssociateTracklets(data, options).counted.size(), count_with_closures + 4);
}

INSTANTIATE_TEST_SUITE_P(TrellisAndPergola, RoundTripTest, testing::Bool());

}  // namespace
}  // namespace vinea
