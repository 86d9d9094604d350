#include "vinea/adapt/pseudo_boxes.h"

#include <gtest/gtest.h>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

TEST(PseudoBoxes, PropagatedBoxHasTrackScore) {
  const std::vector<Track> tracks = {
      {.id = 7, .score = 0.5, .boxes = {{2, 0.1, {1, 2, 3, 4}, 0.75}, {3, 0.2, {2, 2, 3, 4}, 0}}}};
  const auto frames = GroupAnnotationsByFrame(tracks, 4);
  ASSERT_EQ(frames.size(), 4);
  EXPECT_TRUE(frames[0].empty() && frames[3].empty());
  EXPECT_EQ(frames[1].at(0).score, 0.75);
  EXPECT_EQ(frames[2].at(0).score, 0.5);
  EXPECT_EQ(frames[2].at(0).track_id, 7);
  EXPECT_EQ(frames[2].at(0).box, Box(2, 2, 3, 4));
}

TEST(PseudoBoxes, FeaturePropagationTranslatesMatchedBoxAndDropsUnmatched) {
  cv::Mat texture = MakeRandomTexture({340, 200}, 1);
  texture.colRange(240, 340) = cv::Scalar::all(128);
  const FeatureKeyframe keyframe(
      {{{60, 40, 100, 120}, 0.5}, {{270, 80, 30, 30}, 0.9F}},
      DetectSiftFeatures(*MakeImageSource(texture.colRange(20, 340).clone())));
  const auto propagated = PropagateByFeatures(
      keyframe, DetectSiftFeatures(*MakeImageSource(texture.colRange(0, 320).clone())));
  ASSERT_EQ(propagated.size(), 1);
  EXPECT_EQ(propagated[0].box.size(), cv::Size2d(100, 120));
  EXPECT_GT(ComputeIou(propagated[0].box, {80, 40, 100, 120}), 0.85);
  EXPECT_EQ(propagated[0].score, 0.5);
}

}  // namespace
}  // namespace vinea
