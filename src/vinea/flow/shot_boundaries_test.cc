#include "vinea/flow/shot_boundaries.h"

#include <gtest/gtest.h>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

ShotTransition ClassifyImagePair(const cv::Mat& from, const cv::Mat& to) {
  const Pyramid a = BuildPyramid(*MakeImageSource(from.clone()));
  const Pyramid b = BuildPyramid(*MakeImageSource(to.clone()));
  return ClassifyShotTransition(a, b, ComputeSparseFlow(a, b));
}

TEST(ShotBoundaryLog, ClassifiesEachTransitionType) {
  const cv::Mat texture = MakeRandomTexture({700, 360}, 1);
  const cv::Mat view = texture.colRange(0, 640);
  cv::Mat dark(view.size(), CV_8UC3);
  cv::RNG(1).fill(dark, cv::RNG::NORMAL, 20, 1);
  EXPECT_EQ(ClassifyImagePair(view, texture.colRange(40, 680)), ShotTransition::kNone);
  EXPECT_EQ(ClassifyImagePair(view, MakeRandomTexture(view.size(), 2)), ShotTransition::kCut);
  EXPECT_EQ(ClassifyImagePair(view, texture), ShotTransition::kResized);
  EXPECT_EQ(ClassifyImagePair(view, dark), ShotTransition::kCovered);
  EXPECT_EQ(ClassifyImagePair(dark, dark), ShotTransition::kStillCovered);
  EXPECT_EQ(ClassifyImagePair(dark, view), ShotTransition::kUncovered);
}

TEST(ShotBoundaryLog, SmallObjectOnUniformBackgroundIsNotABoundary) {
  const auto view = [](int x) {
    cv::Mat frame(360, 640, CV_8UC3, cv::Scalar::all(120));
    MakeRandomTexture({60, 90}, 1).copyTo(frame(cv::Rect(x, 100, 60, 90)));
    return frame;
  };
  EXPECT_EQ(ClassifyImagePair(view(200), view(210)), ShotTransition::kNone);
}

TEST(ShotBoundaryLog, ReportsOneTimedWarningPerBoundary) {
  ShotBoundaryLog boundaries;
  boundaries.Add({11, 1.0}, ShotTransition::kCut);
  boundaries.Add({12, 1.1}, ShotTransition::kNone);
  boundaries.Add({31, 3.0}, ShotTransition::kCut);
  boundaries.Add({32, 3.1}, ShotTransition::kCovered);
  boundaries.Add({33, 4.0}, ShotTransition::kUncovered);
  boundaries.Add({60, 6.7}, ShotTransition::kResized);
  const auto warnings = boundaries.FormatWarnings();
  ASSERT_EQ(warnings.size(), 3);
  EXPECT_TRUE(warnings[0].starts_with("At 1.0 s (frame 11) the view jumps"));
  EXPECT_TRUE(warnings[1].starts_with("From 3.0 s (frame 31) to 4.0 s the picture is blank"));
  EXPECT_TRUE(warnings[2].starts_with("At 6.7 s (frame 60) the frame size changes"));
}

}  // namespace
}  // namespace vinea
