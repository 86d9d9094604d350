#include "vinea/adapt/soft_labels.h"

#include <gtest/gtest.h>

namespace vinea {
namespace {

TEST(BlendWithTracks, AveragesMatchesFillsMissesAndKeepsUnmatchedAsSoftLabels) {
  const std::vector<Detection> detections = {{{4, 0, 50, 80}, 0.25F}, {{300, 0, 50, 80}, 0.5F}};
  const std::vector<Annotation> tracked = {{.box = {0, 0, 50, 80}, .score = 0.75, .track_id = 1},
                                           {.box = {100, 0, 50, 80}, .score = 0.5, .track_id = 2}};
  const auto labels = BlendWithTracks(detections, tracked);
  ASSERT_EQ(labels.size(), 3);
  EXPECT_EQ(labels[0].box, Box(2, 0, 50, 80));
  EXPECT_EQ(labels[0].score, 0.5);
  EXPECT_EQ(labels[1].box, tracked[1].box);
  EXPECT_EQ(labels[1].score, 0.25);
  EXPECT_FALSE(labels[1].crowd);
  EXPECT_EQ(labels[2].box, detections[1].box);
  EXPECT_TRUE(labels[2].crowd);
}

}  // namespace
}  // namespace vinea
