#include "vinea/baselines/sfm_tracker.h"

#include <gtest/gtest.h>

namespace vinea {
namespace {

class SfmTrackerTest : public testing::Test {
 protected:
  // Ten frames of 20 points in a line, 10 px apart. They move by 100 px a frame, so that no two
  // boxes of one bunch overlap.
  SfmTrackerTest() {
    for (int frame = 1; frame <= 10; ++frame) {
      frames_.push_back({frame, 0.1 * frame});
      Observations& points = points_.emplace_back();
      for (int id = 0; id < 20; ++id) points.push_back({id, cv::Point(100 * frame + 10 * id, 50)});
    }
  }

  void AddDetection(int frame, int first_point, int points, int category = 0) {
    frames_[frame - 1].detections.push_back(
        {Box(100 * frame + 10 * first_point - 5, 0, 10 * points, 100), 1, category});
  }

  [[nodiscard]] std::vector<std::vector<int>> GetTrackFrameNumbers() const {
    std::vector<std::vector<int>> tracks;
    for (const Track& track : TrackBySharedPoints(frames_, points_)) {
      tracks.emplace_back();
      for (const TrackBox& box : track.boxes) tracks.back().push_back(box.frame);
    }
    return tracks;
  }

  std::vector<DetectedFrame> frames_;
  std::vector<Observations> points_;
};

TEST_F(SfmTrackerTest, LinksAcrossMissesAndDiscardsShortPaths) {
  for (const int frame : {1, 2, 6, 7, 10}) AddDetection(frame, 0, 5);
  for (const int frame : {1, 2, 3, 4}) AddDetection(frame, 10, 5);
  EXPECT_EQ(GetTrackFrameNumbers(), (std::vector<std::vector<int>>{{1, 2, 6, 7, 10}}));
}

TEST_F(SfmTrackerTest, KeepsTheHeavierEdgeWhereABoxSplits) {
  for (int frame = 1; frame <= 5; ++frame) AddDetection(frame, 0, 10);
  for (int frame = 6; frame <= 10; ++frame) {
    AddDetection(frame, 0, 3);
    AddDetection(frame, 3, 7);
  }
  const std::vector<Track> tracks = TrackBySharedPoints(frames_, points_);
  ASSERT_EQ(tracks.size(), 2);
  EXPECT_EQ(tracks[0].boxes.size(), 10);
  EXPECT_EQ(tracks[0].boxes.back().box.width, 70);
  EXPECT_EQ(tracks[1].boxes.size(), 5);
}

TEST_F(SfmTrackerTest, DoesNotLinkDifferentClasses) {
  for (int frame = 1; frame <= 10; ++frame) AddDetection(frame, 0, 5, frame % 2);
  EXPECT_EQ(GetTrackFrameNumbers(),
            (std::vector<std::vector<int>>{{1, 3, 5, 7, 9}, {2, 4, 6, 8, 10}}));
}

}  // namespace
}  // namespace vinea
