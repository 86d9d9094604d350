#include "vinea/count/thumbnail.h"

#include <gtest/gtest.h>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace vinea {
namespace {

cv::Mat3b DecodeThumbnail(const std::string& jpeg) {
  return cv::imdecode(std::vector<uint8_t>(jpeg.begin(), jpeg.end()), cv::IMREAD_COLOR);
}

TEST(MakeThumbnail, IsCenteredOnBoxInCorner) {
  cv::Mat3b frame(300, 400, cv::Vec3b(0, 200, 0));
  const cv::Rect box(360, 0, 40, 60);
  frame(box) = cv::Vec3b(200, 0, 0);
  const cv::Mat3b thumbnail = DecodeThumbnail(MakeThumbnail(frame, box));
  EXPECT_GT(thumbnail(80, 64)[0], 180);
  EXPECT_GT(thumbnail(80, 6)[1], 180);
}

TEST(MakeBunchRecords, MeasuresAreaColorAndOutlineOfTheMask) {
  cv::Mat3b frame(300, 400, cv::Vec3b(0, 200, 0));
  frame(cv::Rect(100, 50, 30, 90)) = cv::Vec3b(128, 0, 128);
  const BoxSegmenter segment_purple = [](const cv::Mat& bgr, const Box& box) {
    cv::Mat pixels;
    cv::inRange(bgr(box), cv::Scalar::all(0), cv::Scalar(255, 90, 255), pixels);
    return EncodeMask(pixels, box.tl(), bgr.size());
  };
  // The frame was shrunk to half its size before the thumbnail was taken.
  std::string unmarked = MakeThumbnail(frame, {100, 50, 60, 90});
  const std::vector<TrackedBunch> bunches = {
      {.best_observation = {.read_thumbnail = [&] { return unmarked; },
                            .box_size_px = {120, 180}}}};
  const BunchRecord record = MakeBunchRecords(bunches, segment_purple).at(0);
  EXPECT_NEAR(record.measurements.area_px.value_or(0), 60 * 180, 400);
  // The CIELAB value of sRGB #800080 under D65.
  EXPECT_LT(cv::norm(record.measurements.color_lab.value_or({}) - cv::Vec3d(29.8, 58.9, -36.5)), 5);
  EXPECT_GT(cv::norm(DecodeThumbnail(record.jpeg), DecodeThumbnail(unmarked), cv::NORM_INF), 100);
  // The left half of the box.
  ASSERT_EQ(record.outline.size(), 1);
  EXPECT_NEAR(cv::contourArea(record.outline[0]), 0.5, 0.04);
  EXPECT_NEAR(std::ranges::max(record.outline[0], {}, &cv::Point2f::x).x, 0.5, 0.03);
  EXPECT_FALSE(MakeBunchRecords(bunches, {}).at(0).measurements.area_px);
}

TEST(MakeBunchRecords, KeepsOnlyTheLeastProbableThumbnailsOverTheLimit) {
  const Box box(2, 2, 8, 8);
  std::string jpeg = MakeThumbnail(cv::Mat::zeros(12, 12, CV_8UC3), box);
  std::vector<TrackedBunch> bunches(
      kMaxThumbnailCount + 1,
      {.probability = 0.6,
       .best_observation = {.read_thumbnail = [&] { return jpeg; }, .box_size_px = box.size()}});
  bunches[7].probability = 0.9;
  const std::vector<BunchRecord> records = MakeBunchRecords(bunches, {});
  ASSERT_EQ(records.size(), bunches.size());
  for (size_t i = 0; i < records.size(); ++i) EXPECT_EQ(records[i].jpeg.empty(), i == 7);
}

TEST(MakeThumbnail, HandlesEmptyOrOutOfBoundsBox) {
  const cv::Mat3b frame(30, 40, cv::Vec3b());
  for (const Box& box : {Box(5, 5, 0, 0), Box(500, 500, 10, 10), Box(-900, 0, 2000, 1)}) {
    EXPECT_EQ(DecodeThumbnail(MakeThumbnail(frame, box)).size(), cv::Size(128, 160));
  }
}

}  // namespace
}  // namespace vinea
