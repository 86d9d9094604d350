#include "vinea/track/flow_tracker.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>

#include "vinea/track/testing.h"

namespace vinea {
namespace {

using Objects = std::vector<SyntheticObject>;

// In view in each of the default sequence's 50 frames.
const cv::Vec3d kPositionM(0.5, 0, 1);

// Three bunches at `depth_m`, followed by `others`.
Objects MakeRow(double depth_m, const Objects& others = {}) {
  Objects row = {{{0.2, -0.1, depth_m}}, {{0.45, 0.1, depth_m}}, {{0.8, -0.1, depth_m}}};
  row.append_range(others);
  return row;
}

TEST(FlowTracker, ProbabilityIsIndependentOfSpeedPausesAndReturns) {
  const auto get_probability = [](int frame_count, const std::function<double(int)>& get_x_m) {
    const auto get_score = [&](int frame) {
      return std::abs(get_x_m(frame) - 0.5) < 0.21 ? 0.8F : 0;
    };
    return SyntheticSequence{
        .objects = {{kPositionM, get_score}}, .frame_count = frame_count, .get_camera_x_m = get_x_m}
        .RunTracker()
        .counted.at(0)
        .probability;
  };
  const double expected = get_probability(50, [](int frame) { return 0.02 * frame; });
  EXPECT_NEAR(get_probability(200, [](int frame) { return 0.005 * frame; }), expected, 0.02);
  EXPECT_NEAR(get_probability(
                  150, [](int frame) { return 0.02 * (frame - std::clamp(frame - 25, 0, 100)); }),
              expected, 0.04);
  EXPECT_NEAR(get_probability(100, [](int frame) { return 1 - 0.02 * std::abs(frame - 50); }),
              expected, 0.02);
}

TEST(FlowTracker, StaticCameraCountsTheDetectionsAboveTheThreshold) {
  for (const int keyframe_skip : {1, 100}) {
    const TrackingResult result = SyntheticSequence{
        .objects = {{{-0.3, 0, 1}, MakeScores(1, 50, 0.6F)},
                    {{0.3, 0, 1}, MakeScores(1, 50, 0.25F)}},
        .keyframe_skip = keyframe_skip,
        .get_camera_x_m = [](int) {
          return 0.0;
        }}.RunTracker();
    ASSERT_EQ(result.counted.size(), 1) << keyframe_skip;
    EXPECT_EQ(result.counted[0].track.boxes.size(), 50);
    EXPECT_FALSE(result.counted[0].landmark);
  }
}

TEST(FlowTracker, ScoresABunchOnTheViewsThatItCouldHaveHad) {
  // The first leaves the frame at once. The second is then missed for most of a crossing.
  const TrackingResult result =
      SyntheticSequence{.objects = {{{-0.58, 0, 1}, MakeScores(1, 1, 0.5F)},
                                    {kPositionM, MakeScores(26, 26, 0.5F)}},
                        .keyframe_skip = 5}
          .RunTracker();
  ASSERT_EQ(result.counted.size(), 1);
  EXPECT_EQ(result.counted[0].track.boxes.front().frame, 1);
  EXPECT_LT(result.counted[0].track.boxes.back().frame, 10);
}

TEST(FlowTracker, EvaluatesOnePassAtSeveralThresholds) {
  const TrackingData data =
      SyntheticSequence{.objects = {{kPositionM, MakeScores(1, 50, 0.9F)},
                                    {{0.5, 0.2, 1}, MakeScores(1, 50, 0.36F)}}}
          .CollectData();
  EXPECT_EQ(AssociateTracklets(data, {.score_threshold = 0.35}).counted.size(), 2);
  EXPECT_EQ(AssociateTracklets(data, {.score_threshold = 0.9}).counted.size(), 1);
}

TEST(FlowTracker, SmoothsJitterAndInterpolatesShortGaps) {
  const SyntheticSequence sequence{.objects = {{kPositionM, MakeScores(21, 30, 0, 0.7F)}},
                                   .jitter = 0.08};
  const TrackingResult result = sequence.RunTracker();
  ASSERT_EQ(result.counted.size(), 1);
  ASSERT_EQ(result.counted[0].track.boxes.size(), 50);
  EXPECT_EQ(result.counted[0].track.boxes[25].score, 0);
  // The detections themselves have about 0.78.
  EXPECT_GT(sequence.ComputeMeanIou(result.counted[0].track, sequence.objects[0]), 0.88);
}

TEST(FlowTracker, LinksAcrossALongOcclusionButNotToANeighbor) {
  for (const bool has_poses : {false, true}) {
    const TrackingResult result =
        SyntheticSequence{.objects = {{kPositionM, MakeScores(15, 36, 0, 0.7F)}},
                          .has_poses = has_poses}
            .RunTracker();
    ASSERT_EQ(result.counted.size(), 1);
    EXPECT_LT(result.counted[0].track.boxes.size(), 35);
    EXPECT_EQ((SyntheticSequence{
                  .objects = {{kPositionM, MakeScores(1, 14)}, {{0.62, 0, 1}, MakeScores(37, 50)}},
                  .has_poses = has_poses}
                   .CountBunches()),
              2);
  }
}

TEST(FlowTracker, LinksByLandmarksAfterAStepBackBeyondTheFlowsRange) {
  SyntheticSequence sequence{
      .objects = {{{0.2, 0, 1}}}, .frame_count = 81, .get_camera_x_m = [](int frame) {
        return 1.6 - 0.04 * std::abs(frame - 41);
      }};
  EXPECT_EQ(sequence.CountBunches(), 1);
  sequence.has_poses = false;
  EXPECT_EQ(sequence.CountBunches(), 2);
}

TEST(FlowTracker, CountsFragmentsAndDuplicatesWithTheirBunch) {
  const SyntheticObject fragment{{0.49, -0.05, 1}, MakeScores(10, 20, 0.6F), {0.08, 0.06}};
  const SyntheticObject duplicate{{0.53, 0.01, 1}, MakeScores(1, 50, 0.45F)};
  EXPECT_EQ((SyntheticSequence{{{kPositionM}, fragment, duplicate}}.CountBunches()), 1);
}

TEST(FlowTracker, KeepsTouchingBunchesApart) {
  const SyntheticSequence sequence{.objects = {{kPositionM}, {{0.555, 0.02, 1}}}, .jitter = 0.03};
  const TrackingResult result = sequence.RunTracker();
  ASSERT_EQ(result.counted.size(), 2);
  EXPECT_GT(sequence.ComputeMeanIou(result.counted[1].track, sequence.objects[1]), 0.9);
}

TEST(FlowTracker, ExcludesABackgroundRowThatOutnumbersTheNearRow) {
  for (const double depth_m : {1.0, 3.0}) {
    SyntheticSequence sequence{MakeRow(depth_m)};
    for (int i = 0; i < 4; ++i) sequence.objects.push_back({{0.3 * i, 0.9, depth_m + 2.4}});
    const TrackingResult result = sequence.RunTracker();
    EXPECT_EQ(result.counted.size(), 3) << depth_m;
    EXPECT_EQ(result.background.size(), 4) << depth_m;
    sequence.options.count_background_rows = true;
    EXPECT_EQ(sequence.CountBunches(), 7) << depth_m;
  }
}

TEST(FlowTracker, KeepsASmallNearBunchButNotFarFruitInAGapOfTheFoliage) {
  const auto count_with = [](double scale) {
    return SyntheticSequence{
        MakeRow(1, {{{0.6, -0.25, 1}, MakeScores(1, 50), kBunchSizeM * scale}})}
        .CountBunches();
  };
  EXPECT_EQ(count_with(0.6), 4);
  EXPECT_EQ(count_with(0.2), 3);
}

TEST(FlowTracker, TriangulatesAndMapsABunchInEitherDirection) {
  for (const double sign : {1.0, -1.0}) {
    const cv::Vec3d position_m(0.5 * sign, -0.2, 2);
    const TrackingResult result = SyntheticSequence{
        .objects = {{position_m}}, .get_camera_x_m = [&](int frame) {
          return 0.02 * sign * (frame - 1);
        }}.RunTracker();
    const TrackedBunch& bunch = result.counted.at(0);
    ASSERT_TRUE(bunch.landmark && bunch.map_position);
    EXPECT_LT(cv::norm(bunch.landmark->position - position_m), 0.01);
    EXPECT_NEAR(bunch.landmark->size.height, kBunchSizeM.height, 0.002);
    EXPECT_GT(bunch.landmark->covariance(2, 2), 2 * bunch.landmark->covariance(0, 0));
    EXPECT_LT(cv::norm(*bunch.map_position - cv::Point3d(0.25, 1, 0.1)), 0.01);
    EXPECT_LT(cv::norm(result.camera_path.at(0).back() - cv::Point3d(0.49, 0, 0)), 0.01);
  }
}

TEST(FlowTracker, MapsARowStraightDespiteHeadingDrift) {
  SyntheticSequence sequence{.frame_count = 300,
                             .get_camera_x_m = [](int frame) { return 0.06 * (frame - 1); }};
  for (int i = 0; i < 18; ++i) sequence.objects.push_back({{0.5 + i, 0, 1}});
  TrackingData data = sequence.CollectData();
  // Bends the 18 m into an arc of 1.2 rad, which is 2.6 m deep.
  constexpr double kRadiusM = 15;
  for (FlowFrame& frame : data.frames.frames) {
    const double angle = sequence.get_camera_x_m(frame.number) / kRadiusM;
    const double cos = std::cos(angle);
    const double sin = std::sin(angle);
    frame.camera = {
        0,
        kTestCamera,
        {{cos, 0, -sin, 0, 1, 0, sin, 0, cos}, {kRadiusM * sin, 0, kRadiusM * (cos - 1)}}};
  }
  const TrackingResult result = AssociateTracklets(std::move(data), {});
  ASSERT_EQ(result.counted.size(), 18);
  for (const TrackedBunch& bunch : result.counted) {
    EXPECT_NEAR(bunch.map_position.value_or({}).y, 1, 0.2) << bunch.track.id;
  }
}

TEST(FlowTracker, GivesTheTimeAtWhichEachBunchCrossesTheCenter) {
  // The camera moves at 0.2 m/s. The second bunch is occluded before it reaches the center.
  const TrackingResult result = SyntheticSequence{
      {{{-0.3, 0, 1}},
       {{0.55, 0.2, 1}, MakeScores(1, 16)},
       {{0.7, 0, 1}},
       {{1.2, 0, 1}}}}.RunTracker();
  ASSERT_EQ(result.counted.size(), 4);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(result.counted[0].crossing_time_s, -kInfinity);
  EXPECT_NEAR(result.counted[1].crossing_time_s, 2.75, 0.02);
  EXPECT_NEAR(result.counted[2].crossing_time_s, 3.5, 0.02);
  EXPECT_EQ(result.counted[3].crossing_time_s, kInfinity);
}

TEST(FlowTracker, PropagatesBoxesBetweenKeyframesFromEntryToExit) {
  for (const bool has_exact_boxes : {false, true}) {
    const SyntheticSequence sequence{.objects = {{{0.75, 0, 1}}},
                                     .frame_count = 80,
                                     .keyframe_skip = 7,
                                     .options = {.has_exact_boxes = has_exact_boxes}};
    const TrackingResult result = sequence.RunTracker();
    ASSERT_EQ(result.counted.size(), 1);
    const Track& track = result.counted[0].track;
    EXPECT_EQ(track.boxes.front().frame, 6);
    EXPECT_EQ(track.boxes.size(), 66);
    EXPECT_GT(sequence.ComputeMeanIou(track, sequence.objects[0]), 0.97);
  }
}

TEST(FlowTracker, CountsASingleManualAnnotationAndExtendsItHalfwayToTheMisses) {
  const TrackingResult result = SyntheticSequence{
      .objects = {{kPositionM, MakeScores(21, 21, 0.4F)}},
      .keyframe_skip = 10,
      .options = {.has_exact_boxes =
                      true}}.RunTracker();
  ASSERT_EQ(result.counted.size(), 1);
  EXPECT_EQ(result.counted[0].track.boxes.front().frame, 16);
  EXPECT_EQ(result.counted[0].track.boxes.back().frame, 26);
}

TEST(FlowTracker, NoTrackCrossesAShotBoundary) {
  const TrackingResult result =
      SyntheticSequence{.objects = {{kPositionM}}, .shot_boundary_frame = 21, .has_poses = false}
          .RunTracker();
  ASSERT_EQ(result.counted.size(), 2);
  EXPECT_EQ(result.counted[0].track.boxes.back().frame, 20);
  EXPECT_EQ(result.counted[1].track.boxes.front().frame, 21);
}

TEST(FlowTracker, KeepsAThumbnailOfTheBestObservation) {
  const auto format_left_edge = [](const cv::Mat&, const Box& box) {
    return std::to_string(cvRound(box.x));
  };
  const TrackingResult result =
      SyntheticSequence{.objects = {{kPositionM, MakeScores(21, 30, 0.9F, 0.5F)}},
                        .options = {.make_thumbnail = format_left_edge}}
          .RunTracker();
  const BestObservation& best = result.counted.at(0).best_observation;
  EXPECT_EQ(best.frame_number, 21);
  EXPECT_EQ(best.read_thumbnail(), "690");
}

TEST(FlowTracker, GivesWellFormedTracksOfRandomScenes) {
  for (int seed = 1; seed <= 20; ++seed) {
    cv::RNG rng(seed);
    SyntheticSequence sequence{.frame_count = 30,
                               .keyframe_skip = 1 + seed % 3,
                               .jitter = 0.2,
                               .shot_boundary_frame = 10 * (seed % 4),
                               .has_poses = seed % 5 != 0};
    for (int i = 0; i < 12; ++i) {
      const int first = rng.uniform(1, 25);
      sequence.objects.push_back(
          {{rng.uniform(-0.7, 1.2), rng.uniform(-0.4, 0.4), rng.uniform(0.3, 3.0)},
           MakeScores(first, first + rng.uniform(0, 20)),
           {rng.uniform(0.001, 0.4), rng.uniform(0.001, 0.4)}});
    }
    const TrackingResult result = sequence.RunTracker();
    int id = 0;
    for (const auto* bunches : {&result.counted, &result.background, &result.rejected}) {
      for (const TrackedBunch& bunch : *bunches) {
        EXPECT_EQ(bunch.track.id, ++id);
        EXPECT_TRUE(bunch.probability >= 0 && bunch.probability <= 1);
        EXPECT_FALSE(std::isnan(bunch.crossing_time_s));
        int frame = 0;
        for (const TrackBox& box : bunch.track.boxes) {
          EXPECT_GT(box.frame, std::exchange(frame, box.frame));
          EXPECT_NEAR(ComputeIou(box.box, ClipBox(box.box, kTestCamera.size)), 1, 1e-3);
        }
      }
    }
    EXPECT_GT(id, 0);
  }
}

}  // namespace
}  // namespace vinea
