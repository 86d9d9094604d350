#include "vinea/synth/ground_truth.h"

#include <gtest/gtest.h>

namespace vinea {
namespace {

TEST(BuildGroundTruthTracks, KeepsBunchesVisibleForHalfASecondInTotal) {
  const Annotation occluded{.track_id = 2, .crowd = true};
  const std::vector<std::vector<Annotation>> frames = {
      {{.track_id = 5}, occluded}, {{.track_id = 2}}, {{.track_id = 5}, occluded}};
  const std::vector<Track> tracks = BuildGroundTruthTracks(frames, 4);
  ASSERT_EQ(tracks.size(), 1);
  EXPECT_EQ(tracks[0].id, 5);
  ASSERT_EQ(tracks[0].boxes.size(), 2);
  EXPECT_EQ(tracks[0].boxes[1].frame, 3);
  EXPECT_EQ(tracks[0].boxes[1].time_s, 0.5);
}

}  // namespace
}  // namespace vinea
