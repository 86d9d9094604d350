#include "vinea/flow/feature_matching.h"

#include <gtest/gtest.h>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

TEST(Features, MatchesOnlyPointsInsideTheBoxes) {
  const cv::Mat texture = MakeRandomTexture({340, 200}, 1);
  const Box box(100, 40, 100, 120);
  const Features inside = SelectFeaturesInBoxes(
      DetectSiftFeatures(*MakeImageSource(texture.colRange(20, 340).clone())), {box});
  const auto matches =
      MatchFeatures(inside, DetectSiftFeatures(*MakeImageSource(texture.colRange(0, 320).clone())));
  ASSERT_GT(matches.size(), 20);
  for (const PointMatch& match : matches) {
    EXPECT_TRUE(box.contains(match.from));
    EXPECT_LT(cv::norm(match.GetShift() - cv::Point2f(20, 0)), 1);
  }
}

TEST(Features, DropsMatchesFarFromTheHomography) {
  Features from{.descriptors = cv::Mat::eye(36, 36, CV_32F)};
  for (int i = 0; i < 36; ++i) from.points.emplace_back(cv::Point(i % 6, i / 6) * 50);
  Features to = from;
  to.points[14].x += 8;
  to.points[21].x += 13;
  const auto matches = MatchFeatures(from, to);
  EXPECT_EQ(matches.size(), 35);
  for (const PointMatch& match : matches) EXPECT_LE(match.GetShift().x, 8);
}

TEST(Features, CentersBoxOnMatchesAndPreservesSize) {
  const std::vector<PointMatch> matches = {
      {{11, 11}, {100, 50}}, {{12, 12}, {110, 70}}, {{90, 90}, {0, 0}}};
  EXPECT_EQ(CenterBoxOnMatches({10, 10, 20, 40}, matches), Box(95, 40, 20, 40));
  EXPECT_EQ(CenterBoxOnMatches({40, 40, 20, 20}, matches), std::nullopt);
}

}  // namespace
}  // namespace vinea
