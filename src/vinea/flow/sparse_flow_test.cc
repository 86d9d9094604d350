#include "vinea/flow/sparse_flow.h"

#include <gtest/gtest.h>

#include "vinea/flow/box_propagator.h"
#include "vinea/flow/testing.h"

namespace vinea {
namespace {

SparseFlow ComputeImageFlow(const cv::Mat& from, const cv::Mat& to) {
  return ComputeSparseFlow(BuildPyramid(*MakeImageSource(from)),
                           BuildPyramid(*MakeImageSource(to)));
}

// A patch that moves by (18, 4) over a background that moves by (6, 0).
cv::Mat RenderTwoLayerFrame(int step) {
  cv::Mat frame = MakeRandomTexture({700, 360}, 1)(cv::Rect(30 - 6 * step, 0, 640, 360)).clone();
  MakeRandomTexture({70, 110}, 2).copyTo(frame(cv::Rect(200 + 18 * step, 100 + 4 * step, 70, 110)));
  return frame;
}

TEST(SparseFlow, PropagatesBoxUnderParallaxAtAnyResolution) {
  for (const double scale : {0.5, 1.0, 3.0}) {
    cv::Mat from;
    cv::Mat to;
    cv::resize(RenderTwoLayerFrame(0), from, {}, scale, scale);
    cv::resize(RenderTwoLayerFrame(1), to, {}, scale, scale);
    const SparseFlow flow = ComputeImageFlow(from, to);
    const Box start = ScaleBox({200, 100, 70, 110}, scale, scale);
    const Box end = ScaleBox({218, 104, 70, 110}, scale, scale);

    BoxPropagator forwards(start);
    EXPECT_TRUE(forwards.Propagate(flow).visible);
    EXPECT_GT(ComputeIou(forwards.GetBox(), end), 0.97) << scale;
    BoxPropagator backwards(end);
    EXPECT_TRUE(backwards.Propagate(flow.ComputeReverseFlow()).visible);
    EXPECT_GT(ComputeIou(backwards.GetBox(), start), 0.97) << scale;
  }
}

TEST(SparseFlow, TracksShiftOfAQuarterFrame) {
  const cv::Mat texture = MakeRandomTexture({1000, 520}, 7);
  for (const cv::Point shift : {cv::Point(160, 0), cv::Point(-130, 70)}) {
    const cv::Rect view(180, 80, 640, 360);
    const SparseFlow flow = ComputeImageFlow(texture(view).clone(), texture(view - shift).clone());
    ASSERT_GT(flow.ComputeCoherence(), 0.3) << shift;
    EXPECT_LT(cv::norm(ComputeMedianShift(flow.GetMatches()) - cv::Point2f(shift)), 0.5) << shift;
  }
}

TEST(SparseFlow, MeasuresAChangeOfScale) {
  const cv::Mat from = MakeRandomTexture({640, 360}, 3);
  cv::Mat to;
  cv::warpAffine(from, to, cv::getRotationMatrix2D({320, 180}, 0, 1.04), from.size());
  BoxPropagator propagator({300, 80, 120, 180});
  EXPECT_NEAR(propagator.Propagate(ComputeImageFlow(from, to)).transform.scale, 1.04, 0.005);
}

TEST(SparseFlow, IsRobustToExposureChange) {
  const SparseFlow flow = ComputeImageFlow(RenderTwoLayerFrame(0), RenderTwoLayerFrame(1) * 0.7);
  EXPECT_GT(flow.ComputeCoherence(), 0.3);
  BoxPropagator propagator({200, 100, 70, 110});
  propagator.Propagate(flow);
  EXPECT_GT(ComputeIou(propagator.GetBox(), {218, 104, 70, 110}), 0.95);
}

TEST(SparseFlow, HasLowCoherenceForUnrelatedImages) {
  EXPECT_LT(ComputeImageFlow(MakeRandomTexture({640, 360}, 4), MakeRandomTexture({640, 360}, 5))
                .ComputeCoherence(),
            0.02);
  EXPECT_TRUE(ComputeImageFlow(MakeRandomTexture({640, 360}, 4), MakeRandomTexture({360, 640}, 4))
                  .GetMatches()
                  .empty());
}

TEST(SparseFlow, AcceptsAnyImageSize) {
  for (const cv::Size size : {cv::Size(2, 2), cv::Size(4000, 8), cv::Size(8, 4000)}) {
    const cv::Mat image_source = MakeRandomTexture(size, 6);
    BoxPropagator propagator({0, 0, 2, 2});
    propagator.Propagate(ComputeImageFlow(image_source, image_source));
    EXPECT_GT(ComputeIou(propagator.GetBox(), {0, 0, 2, 2}), 0.99);
  }
}

}  // namespace
}  // namespace vinea
