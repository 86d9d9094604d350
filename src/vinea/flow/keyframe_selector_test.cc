#include "vinea/flow/keyframe_selector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

const cv::Size kSize(480, 270);

cv::Mat MakeThumbnail(int x_px, uint64_t seed = 1) {
  const cv::Mat texture = MakeRandomTexture({1200, kSize.height}, seed);
  return KeyframeSelector::MakeThumbnail(
      MakeWorkingImage(*MakeImageSource(texture(cv::Rect({x_px, 0}, kSize)))));
}

std::vector<CameraTravel> RunSelector(int frame_count, const std::function<int(int)>& get_x_px) {
  KeyframeSelector selector({.flow_spacing = 0.02, .detection_spacing = 0.095});
  std::vector<CameraTravel> frames(frame_count);
  for (int i = 0; i < frame_count; ++i) frames[i] = selector.AddFrame(MakeThumbnail(get_x_px(i)));
  return frames;
}

TEST(KeyframeSelector, SelectsTheSameViewsAtAnySpeed) {
  for (const int repeat_count : {1, 3}) {
    const auto frames =
        RunSelector(41 * repeat_count, [&](int i) { return 6 * (i / repeat_count); });
    EXPECT_NEAR(frames.back().travel, 0.5, 0.01);
    EXPECT_LT(cv::norm(frames.back().offset - cv::Point2d(-0.5, 0)), 0.01);
    EXPECT_EQ(std::ranges::count(frames, true, &CameraTravel::needs_flow), 21);
    EXPECT_EQ(std::ranges::count(frames, true, &CameraTravel::needs_detection), 6);
  }
}

TEST(KeyframeSelector, SwayAddsNoKeyframeAndNoTravel) {
  const auto frames = RunSelector(40, [](int i) { return 24 * (i % 2); });
  EXPECT_EQ(std::ranges::count(frames, true, &CameraTravel::needs_detection), 1);
  EXPECT_NEAR(frames.back().travel, 0.05, 0.01);
}

TEST(KeyframeSelector, RequestsFlowAtACutAndOnBlankFrames) {
  KeyframeSelector selector({});
  selector.AddFrame(MakeThumbnail(0));
  EXPECT_FALSE(selector.AddFrame(MakeThumbnail(0)).needs_flow);
  const cv::Mat other = MakeThumbnail(0, 2);
  EXPECT_TRUE(selector.AddFrame(other).needs_flow);
  EXPECT_TRUE(selector.AddFrame(cv::Mat(other.size(), CV_8U, cv::Scalar(128))).needs_flow);
  EXPECT_TRUE(selector.AddFrame(other).needs_flow);
}

}  // namespace
}  // namespace vinea
