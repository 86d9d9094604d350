#include "vinea/baselines/deep_sort.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

namespace vinea {
namespace {

struct FakeDetection {
  double x = 0;
  // The angle of the 2D unit embedding.
  float embedding_rad = 0;
};

class DeepSortTest : public testing::Test {
 protected:
  void AddFrames(int frame_count, const std::vector<FakeDetection>& detections) {
    for (int i = 0; i < frame_count; ++i) {
      DetectedFrame frame{++frame_};
      cv::Mat1f embeddings(0, 2);
      for (const auto& [x, embedding_rad] : detections) {
        // The score identifies the embedding.
        frame.detections.push_back({Box(x, 0, 60, 100), embedding_rad});
        embeddings.push_back(cv::Mat1f({1, 2}, {std::cos(embedding_rad), std::sin(embedding_rad)}));
      }
      tracker_.AddFrame(frame, embeddings);
    }
  }

  std::vector<Track> Finish() { return std::move(tracker_).Finish(); }

  DeepSort tracker_;
  int frame_ = 0;
};

TEST(BoxKalmanFilter, EstimatesConstantVelocityAndGatesOutliers) {
  BoxKalmanFilter filter({0, 0, 60, 100});
  for (int step = 1; step <= 30; ++step) {
    filter.Predict();
    filter.Update({8.0 * step, 0, 60, 100});
  }
  for (int step = 0; step < 5; ++step) filter.Predict();
  EXPECT_NEAR(filter.GetBox().x, 280, 1);
  EXPECT_LT(filter.ComputeSquaredMahalanobisDistance({290, 0, 60, 100}),
            BoxKalmanFilter::kGatingThreshold);
  EXPECT_GT(filter.ComputeSquaredMahalanobisDistance({380, 0, 60, 100}),
            BoxKalmanFilter::kGatingThreshold);
}

TEST(BoxKalmanFilter, HasThePublishedNoise) {
  BoxKalmanFilter filter({0, 0, 60, 100});
  filter.Predict();
  // The variances of the first position and velocity, of one step, and of the measurement.
  EXPECT_NEAR(filter.ComputeSquaredMahalanobisDistance({20, 0, 60, 100}),
              400 / (100 + 6.25 * 6.25 + 25 + 25), 1e-9);
}

TEST_F(DeepSortTest, ConfirmsTrackAfterThreeConsecutiveDetections) {
  AddFrames(2, {{0, 0}, {300, 2}});
  AddFrames(1, {{0, 0}});
  AddFrames(2, {{300, 2}});
  const std::vector<Track> tracks = Finish();
  ASSERT_EQ(tracks.size(), 1);
  EXPECT_EQ(tracks[0].boxes.size(), 3);
}

TEST_F(DeepSortTest, ReidentifiesTracksThatSwapPositionsWhileOccluded) {
  AddFrames(5, {{0, 0}, {30, 2}});
  AddFrames(10, {});
  AddFrames(5, {{0, 2}, {30, 0}});
  const std::vector<Track> tracks = Finish();
  ASSERT_EQ(tracks.size(), 2);
  for (const Track& track : tracks) EXPECT_EQ(track.boxes.front().score, track.boxes.back().score);
}

TEST_F(DeepSortTest, GatesSameEmbeddingAtDistantPosition) {
  AddFrames(5, {{0, 0}});
  AddFrames(5, {{300, 0}});
  EXPECT_EQ(Finish().size(), 2);
}

TEST_F(DeepSortTest, MatchesChangedEmbeddingByIouUnlessMissed) {
  AddFrames(5, {{0, 0}});
  AddFrames(5, {{5, 2}});
  AddFrames(1, {});
  AddFrames(5, {{5, 4}});
  const std::vector<Track> tracks = Finish();
  ASSERT_EQ(tracks.size(), 2);
  EXPECT_EQ(tracks[0].boxes.size(), 10);
}

TEST_F(DeepSortTest, MatchesMostRecentTrackFirst) {
  AddFrames(5, {{0, 0}, {10, 0.4F}});
  AddFrames(3, {{10, 0.4F}});
  AddFrames(1, {{5, 0}});
  const std::vector<Track> tracks = Finish();
  ASSERT_EQ(tracks.size(), 2);
  EXPECT_EQ(tracks[1].boxes.size(), 9);
}

TEST_F(DeepSortTest, FinalizesTracksAtShotBoundaryAndMaxAge) {
  AddFrames(3, {{0, 0}});
  tracker_.FinalizeAllTracks();
  AddFrames(3, {{0, 0}});
  AddFrames(31, {});
  AddFrames(3, {{0, 0}});
  EXPECT_EQ(Finish().size(), 3);
}

}  // namespace
}  // namespace vinea
