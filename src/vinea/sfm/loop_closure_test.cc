#include "vinea/sfm/loop_closure.h"

#include <gtest/gtest.h>

#include <functional>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

const cv::Size kSize(480, 270);

// A view of a planar texture.
struct Viewpoint {
  double x_px = 0;
  double scale = 1;
  int texture_index = 1;
};

LoopClosures DetectLoops(int frame_count, const std::function<Viewpoint(int)>& get_viewpoint,
                         int shot_boundary_index = -1) {
  static const std::vector<cv::Mat> textures = {MakeRandomTexture({2400, 500}, 0),
                                                MakeRandomTexture({2400, 500}, 1)};
  LoopDetector detector;
  cv::Point2d offset;
  for (int i = 0; i < frame_count; ++i) {
    const auto [x_px, scale, texture_index] = get_viewpoint(i);
    const cv::Rect region = MakeCenteredBox({400 + x_px, 250}, cv::Size2d(kSize) / scale);
    if (i > 0) offset.x += (get_viewpoint(i - 1).x_px - x_px) * scale / kSize.width;
    detector.AddFrame(
        i, i / 10.0, offset,
        BuildPyramid(*MakeImageSource(ResizeImage(textures[texture_index](region), kSize))),
        i == shot_boundary_index);
  }
  return std::move(detector).Finish({});
}

double GetRoundTripXPx(int index) { return 40 * (30 - std::abs(index - 30)); }

TEST(LoopDetector, FindsNoClosureOnAOneWayWalk) {
  const LoopClosures loops = DetectLoops(31, [](int i) { return Viewpoint{GetRoundTripXPx(i)}; });
  EXPECT_TRUE(loops.closures.empty());
  EXPECT_TRUE(loops.warnings.empty());
}

TEST(LoopDetector, ClosesAReturnAtAnotherDistanceAndTransfersBoxes) {
  const auto get_viewpoint = [](int i) { return Viewpoint{GetRoundTripXPx(i), i > 30 ? 0.7 : 1}; };
  const LoopClosures loops = DetectLoops(61, get_viewpoint);
  ASSERT_GE(loops.closures.size(), 8);
  EXPECT_EQ(loops.closures.back().query.index, 60);
  EXPECT_TRUE(loops.warnings.empty());
  for (const LoopClosure& closure : loops.closures) {
    const Viewpoint query = get_viewpoint(closure.query.index);
    const Viewpoint match = get_viewpoint(closure.match.index);
    const auto project = [&](const Viewpoint& viewpoint) {
      const double x_px = ((query.x_px + match.x_px) / 2 - viewpoint.x_px) * viewpoint.scale;
      return MakeCenteredBox({240 + x_px, 135}, cv::Size2d(60, 90) * viewpoint.scale);
    };
    const auto transferred = LoopBoxTransfer(closure).TransferBox(project(query)).value_or({});
    EXPECT_GT(ComputeIou(transferred.box, project(match)), 0.85);
    EXPECT_GT(transferred.confidence, 0.8);
  }
}

TEST(LoopDetector, WarnsOfAReturnPastAnotherScene) {
  const LoopClosures loops =
      DetectLoops(61, [](int i) { return Viewpoint{GetRoundTripXPx(i), 1, i > 30 ? 0 : 1}; });
  EXPECT_TRUE(loops.closures.empty());
  ASSERT_EQ(loops.warnings.size(), 1);
  EXPECT_TRUE(loops.warnings[0].contains("to 6.0 s"));
}

TEST(LoopDetector, ClosesAcrossACutOnlyWhereTheViewsOverlap) {
  for (const int texture_index : {1, 0}) {
    const auto get_viewpoint = [&](int i) {
      return i < 10 ? Viewpoint{40.0 * i} : Viewpoint{40.0 * i + 100, 1, texture_index};
    };
    const LoopClosures loops = DetectLoops(20, get_viewpoint, 10);
    EXPECT_EQ(loops.closures.empty(), texture_index == 0);
    for (const LoopClosure& closure : loops.closures) EXPECT_LT(closure.match.index, 10);
    EXPECT_TRUE(loops.warnings.empty());
  }
}

TEST(RegisterImages, FailsOnUniformImages) {
  const cv::Mat uniform(216, 384, CV_8U, cv::Scalar(128));
  EXPECT_FALSE(RegisterImages(uniform, uniform, cv::Matx23d::eye()));
}

}  // namespace
}  // namespace vinea
