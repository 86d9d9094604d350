#include "vinea/count/demo.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

#include "vinea/core/testing.h"
#include "vinea/dataset/mot.h"
#include "vinea/media/video_reader.h"

namespace vinea {
namespace {

TEST(WriteSyntheticRow, WritesEveryFrameInOrderWithGroundTruth) {
  const ScopedTestDirectory directory;
  const RowOptions options{.bunches = 6, .size = {320, 180}};
  const std::vector<Track> ground_truth =
      WriteSyntheticRow(options, directory.GetPath(), {.threads = 3});
  const RenderedRow row(options);

  VideoReader video(directory / "video.mp4");
  int frame_count = 0;
  while (const std::optional<Frame> frame = video.ReadFrame()) {
    if (++frame_count % 8 != 0) continue;
    const cv::Mat decoded = frame->image->GetBgr(options.size);
    EXPECT_LT(cv::norm(decoded, row.Render(frame_count).bgr),
              cv::norm(decoded, row.Render(frame_count + 1).bgr) / 2);
  }
  EXPECT_EQ(frame_count, row.GetFrameCount());

  ASSERT_GE(ground_truth.size(), 4);
  const MotRow last = ReadMotRows(directory / "gt.txt").back();
  const RenderedView view = row.Render(last.frame);
  const auto bunch = std::ranges::find(view.bunches, std::optional(last.id), &Annotation::track_id);
  ASSERT_NE(bunch, view.bunches.end());
  EXPECT_EQ(bunch->box, last.box);
}

}  // namespace
}  // namespace vinea
