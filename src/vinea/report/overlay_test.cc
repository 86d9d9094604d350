#include "vinea/report/overlay.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

#include "vinea/core/testing.h"
#include "vinea/count/count_result.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/media/video_writer.h"

namespace vinea {
namespace {

const cv::Size kOverlaySize(1280, 360);
const cv::Scalar kFruitColor(90, 30, 60);

// The overlay of five plain frames of twice its size. The bunch is whole in frame 2, and half
// outside the frame in frame 4.
std::vector<cv::Mat> RenderOverlay(const std::vector<std::vector<cv::Point2f>>& outline) {
  const ScopedTestDirectory directory;
  VideoWriter writer(directory / "row.mp4", kOverlaySize * 2, 10);
  for (int i = 0; i < 5; ++i)
    writer.Write(cv::Mat(kOverlaySize * 2, CV_8UC3, kFruitColor), i / 10.0);
  writer.Finish();
  const CountResult result{
      .frames_per_second = 10,
      .tracks = {{.id = 1,
                  .boxes = {{2, 0.1, {400, 200, 400, 400}}, {4, 0.3, {0, 200, 200, 400}}}}},
      .bunches = {{.id = 1, .frame_number = 2, .outline = outline}}};
  WriteOverlay(directory / "row.mp4", result, directory / "overlay.mp4", {});
  std::vector<cv::Mat> frames;
  VideoReader reader(directory / "overlay.mp4");
  while (const std::optional<Frame> frame = reader.ReadFrame()) {
    frames.push_back(frame->image->GetBgr(frame->image->GetSize()));
  }
  return frames;
}

bool IsDrawnOn(const cv::Mat& bgr, cv::Point pixel) {
  return cv::norm(cv::mean(bgr({pixel, cv::Size(1, 1)})) - kFruitColor) > 60;
}

TEST(WriteOverlay, FitsTheOutlineToEachBoxAndLeavesTheFruitUnchanged) {
  const auto frames = RenderOverlay({{{0.25F, 0.25F}, {0.75F, 0.25F}, {0.75F, 1}, {0.25F, 1}}});
  ASSERT_EQ(frames.size(), 5);
  ASSERT_EQ(frames[0].size(), kOverlaySize);
  for (size_t i = 0; i < frames.size(); ++i) {
    EXPECT_EQ(IsDrawnOn(frames[i], {250, 220}), i == 1);
    // The outline's right edge, at three quarters of the unclipped box.
    EXPECT_EQ(IsDrawnOn(frames[i], {50, 220}), i == 3);
  }
  EXPECT_FALSE(IsDrawnOn(frames[1], {200, 220}));
  // Against a region outside the box, since each encoding shifts all colors slightly.
  const cv::Rect inside(270, 170, 60, 100);
  EXPECT_LT(cv::norm(cv::mean(frames[1](inside)) - cv::mean(frames[1](inside + cv::Point(400, 0)))),
            3);
}

TEST(WriteOverlay, DrawsTheBoxWithoutAnOutlineAndCountsFromItsFirstFrame) {
  const auto frames = RenderOverlay({});
  ASSERT_EQ(frames.size(), 5);
  EXPECT_TRUE(IsDrawnOn(frames[1], {200, 220}));
  const cv::Rect count_tag(0, 0, 220, 50);
  EXPECT_GT(cv::norm(frames[0](count_tag), frames[2](count_tag), cv::NORM_INF), 180);
  EXPECT_LT(cv::norm(frames[2](count_tag), frames[4](count_tag), cv::NORM_INF), 100);
}

TEST(Overlay, GivesAdjacentIdsDistinctColors) {
  for (int id = 1; id < 100; ++id)
    EXPECT_GT(cv::norm(GetTrackColor(id) - GetTrackColor(id + 1)), 80);
}

}  // namespace
}  // namespace vinea
