#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <opencv2/core.hpp>
#include <set>

#include "benchmarks/counting/compositor.h"
#include "benchmarks/counting/ground_truth.h"
#include "benchmarks/counting/scenes.h"
#include "benchmarks/counting/summary.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/dataset/mot.h"

namespace vinea::benchmark {
namespace {

Sprite MakeSprite(cv::Point3f center_m, float side_m, int bunch_id) {
  return {.bgra = cv::Mat4b(200, 200, cv::Vec4b::all(255)),
          .center_m = center_m,
          .size_m = {side_m, side_m},
          .bunch_id = bunch_id};
}

TEST(CompositeSprites, AnnotatesTheVisiblePartOfEachBunch) {
  const PinholeCamera camera{.size = {200, 100}, .focal_px = 100, .position_m = {0, 0, -1}};
  std::vector<Sprite> sprites{MakeSprite({0.1F, 0, -0.5F}, 0.2F, 0), MakeSprite({0, 0, 0}, 0.4F, 1),
                              MakeSprite({-1, 0, 0}, 0.4F, 3), MakeSprite({1.2F, 0, 1}, 0.4F, 2)};
  sprites.back().in_background_row = true;
  const RenderedView image = CompositeSprites(sprites, camera, 0);
  ASSERT_EQ(image.bunches.size(), 2);
  // One is half occluded, and the other is half outside the frame.
  EXPECT_EQ(image.bunches[0].box, Box(80, 30, 20, 40));
  EXPECT_NEAR(image.bunches[0].visibility.value(), 0.5, 0.01);
  EXPECT_EQ(image.bunches[1].box, Box(0, 30, 20, 40));
  EXPECT_NEAR(image.bunches[1].visibility.value(), 0.5, 0.01);
  ASSERT_EQ(image.background_bunches.size(), 1);
  EXPECT_EQ(image.background_bunches[0].box, Box(150, 40, 20, 20));
}

// Bunch 1 counts. Bunch 2 is half visible in two frames only.
TrackingMetrics ScoreTrackRows(std::string_view rows) {
  const auto make_frame = [](double first_visibility, double second_visibility) {
    return std::vector<Annotation>{
        {.box = {0, 0, 10, 10}, .track_id = 1, .visibility = first_visibility},
        {.box = {50, 0, 10, 10}, .track_id = 2, .visibility = second_visibility}};
  };
  const ScopedTestDirectory directory;
  WriteFileAtomically(
      directory.GetPath() / "gt.txt",
      FormatGroundTruth(std::vector{make_frame(0.5, 1), make_frame(0.5, 1), make_frame(0.5, 0.49),
                                    make_frame(0.19, 0.49)}));
  WriteFileAtomically(directory.GetPath() / "tracks.txt",
                      "1,7,0,0,10,10,1\n2,7,0,0,10,10,1\n3,7,0,0,10,10,1\n" + std::string(rows));
  return ScoreSequence(ReadMotSequence(directory.GetPath() / "gt.txt", {}),
                       ReadMotSequence(directory.GetPath() / "tracks.txt", {}));
}

TEST(ScoreSequence, BarelyVisibleBoxesAndBunchesAreOptional) {
  for (const char* rows : {"", "4,7,0,0,10,10,1\n", "1,8,50,0,10,10,1\n2,8,50,0,10,10,1\n"}) {
    const TrackingMetrics metrics = ScoreTrackRows(rows);
    EXPECT_EQ(metrics.true_count, 1) << rows;
    EXPECT_EQ(metrics.count, 1) << rows;
    EXPECT_DOUBLE_EQ(metrics.ComputeHota(), 1) << rows;
  }
}

TEST(ScoreSequence, DuplicateAndFalseTracksAreCounted) {
  EXPECT_EQ(ScoreTrackRows("1,8,50,0,10,10,1\n2,9,50,0,10,10,1\n").count, 2);
  EXPECT_EQ(ScoreTrackRows("4,8,0,0,10,10,1\n").count, 2);
  EXPECT_EQ(ScoreTrackRows("1,8,25,0,10,10,1\n").count, 2);
}

TEST(FormatSummary, OppositeErrorsCancelOnlyInTheBias) {
  const std::string table =
      FormatSummary({{"pan-trellis-cut-00", {.true_count = 10, .count = 12}},
                     {"pan-trellis-fast-01", {.true_count = 20, .count = 18}}});
  EXPECT_THAT(table, testing::ContainsRegex("all +2 +30 +30 +15.0% +\\+5.0%"));
  EXPECT_THAT(table, testing::ContainsRegex("fast +1 +20 +18 +10.0% +-10.0%"));
}

TEST(PlanSequences, EverySequenceHasItsOwnSeed) {
  std::set<uint64_t> seeds;
  for (const Split split : {Split::kTuning, Split::kTest}) {
    for (const SequencePlan& plan : PlanSequences(split)) seeds.insert(plan.seed);
  }
  EXPECT_EQ(seeds.size(), 72);
}

TEST(MakeLayeredScene, IsDeterministic) {
  const cv::Mat3b patch(16, 16, cv::Vec3b(40, 120, 60));
  const Sources sources{.bunches = {cv::Mat4b(24, 16, cv::Vec4b(90, 30, 60, 255))},
                        .foliage = {{patch}},
                        .ground = {patch}};
  SequencePlan plan = PlanSequences(Split::kTuning).front();
  plan.size = {160, 90};
  const PinholeCamera camera = SampleCameras(plan).front();
  const RenderedView image = MakeLayeredScene(plan, sources)(camera, 0);
  EXPECT_FALSE(image.bunches.empty());
  EXPECT_EQ(cv::norm(image.bgr, MakeLayeredScene(plan, sources)(camera, 0).bgr), 0);
}

}  // namespace
}  // namespace vinea::benchmark
