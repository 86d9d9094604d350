#include "vinea/track/online_tracker.h"

#include <gtest/gtest.h>

#include "vinea/core/error.h"
#include "vinea/track/testing.h"

namespace vinea {
namespace {

const OnlineTrackerOptions kOptions{.intrinsics = kTestCamera};

// The output for each frame.
std::vector<std::vector<OnlineBunch>> RunOnline(const SyntheticSequence& sequence,
                                                OnlineTracker& tracker) {
  std::vector<std::vector<OnlineBunch>> outputs;
  sequence.GenerateFrames([&](const AnalyzedFrame& frame) {
    outputs.push_back(tracker.AddFrame(frame, sequence.GetPose(frame.frame.number)));
  });
  return outputs;
}

int CountOnline(const SyntheticSequence& sequence, const OnlineTrackerOptions& options = kOptions) {
  OnlineTracker tracker(options);
  RunOnline(sequence, tracker);
  return tracker.GetCount();
}

TEST(OnlineTracker, GivesATentativeTrackAndCountsItAfterTheLag) {
  for (const int keyframe_skip : {1, 5}) {
    const SyntheticSequence sequence{
        .objects = {{{0.7, 0, 1}, MakeScores(11, 50)}, {{0.5, 0.2, 1}, MakeScores(21, 21, 0.5F)}},
        .keyframe_skip = keyframe_skip};
    OnlineTracker tracker(kOptions);
    const auto outputs = RunOnline(sequence, tracker);
    EXPECT_EQ(tracker.GetCount(), 1);
    EXPECT_TRUE(outputs[9].empty());
    EXPECT_EQ(outputs[10].at(0).id, 0);
    for (int index = 30; index < 50; ++index) {
      EXPECT_EQ(outputs[index].at(0).id, 1);
      EXPECT_GT(
          ComputeIou(outputs[index][0].box, sequence.ProjectObject(sequence.objects[0], index + 1)),
          0.95);
    }
  }
}

TEST(OnlineTracker, GivesPositionsInTheCameraFrameInTheUnitOfThePoses) {
  OnlineTracker tracker(kOptions);
  const auto outputs = RunOnline({.objects = {{{0.5, 0.1, 1.3}}}}, tracker);
  EXPECT_FALSE(outputs.front().at(0).position);
  const CameraFramePosition last = outputs.back().at(0).position.value_or({});
  EXPECT_LT(cv::norm(last.position - cv::Vec3d(0.5 - 0.98, 0.1, 1.3)), 0.01);
  EXPECT_NEAR(last.size.width, kBunchSizeM.width, 0.002);
  EXPECT_LT(last.covariance(2, 2), outputs[15].at(0).position.value_or({}).covariance(2, 2));
}

TEST(OnlineTracker, KeepsAnIdAcrossAnOcclusionAndGivesNoBoxDuringIt) {
  OnlineTracker tracker(kOptions);
  const auto outputs =
      RunOnline({.objects = {{{0.5, 0, 1}, MakeScores(15, 36, 0, 0.7F)}}}, tracker);
  EXPECT_TRUE(outputs[28].empty());
  ASSERT_EQ(outputs.back().size(), 1);
  EXPECT_EQ(outputs.back()[0].id, 1);
}

TEST(OnlineTracker, ExcludesFragmentsAndTheBackgroundRow) {
  const SyntheticSequence sequence{{{{0.5, 0, 1}},
                                    {{0.49, -0.05, 1}, MakeScores(10, 16, 0.6F), {0.08, 0.06}},
                                    {{0.5, 0.9, 3.4}, MakeScores(5, 50)}}};
  EXPECT_EQ(CountOnline(sequence), 1);
  EXPECT_EQ(CountOnline(sequence,
                        {.tracker = {.count_background_rows = true}, .intrinsics = kTestCamera}),
            2);
}

TEST(OnlineTracker, CountsWithAStaticCamera) {
  EXPECT_EQ(CountOnline({.objects = {{{0, 0, 1}}, {{0.3, 0, 1}}},
                         .frame_count = 2,
                         .keyframe_skip = 9,
                         .get_camera_x_m = [](int) { return 0.0; }}),
            2);
}

TEST(OnlineTracker, HoldsOnlyTheTrackletsOfItsWindow) {
  SyntheticSequence sequence{.frame_count = 400,
                             .get_camera_x_m = [](int frame) { return 0.1 * frame; }};
  for (int i = 0; i < 80; ++i) sequence.objects.push_back({{0.5 * i, 0, 1}});
  OnlineTracker tracker(kOptions);
  RunOnline(sequence, tracker);
  EXPECT_EQ(tracker.GetCount(), 80);
  EXPECT_LE(tracker.GetTrackletCount(), 11);
}

TEST(OnlineTracker, StaysWithinItsLimitWithManyBoxes) {
  SyntheticSequence sequence{.objects = {{{0.5, 0.25, 1}, MakeScores(1, 50, 1)}}};
  cv::RNG rng(1);
  for (int i = 0; i < 2000; ++i) {
    sequence.objects.push_back({{rng.uniform(0.0, 1.0), rng.uniform(-0.3, 0.1), 1},
                                MakeScores(2 + i % 48, 2 + i % 48, 0.4F),
                                {0.009, 0.009}});
  }
  OnlineTracker tracker({.max_tracklet_count = 20, .intrinsics = kTestCamera});
  EXPECT_EQ(RunOnline(sequence, tracker).back().at(0).id, 1);
  EXPECT_LE(tracker.GetTrackletCount(), 20);
}

TEST(OnlineTracker, ThrowsOnInvalidOptions) {
  EXPECT_THROW(OnlineTracker({.max_tracklet_count = 0}), InputError);
  EXPECT_THROW(OnlineTracker({.lag_travel = -1}), InputError);
  EXPECT_THROW(CountOnline({}, {}), InputError);
}

}  // namespace
}  // namespace vinea
