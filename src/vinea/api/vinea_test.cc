#include "vinea/api/vinea.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "vinea/core/median.h"
#include "vinea/core/testing.h"
#include "vinea/count/demo.h"
#include "vinea/synth/row.h"

namespace vinea::api {
namespace {

namespace fs = std::filesystem;

using testing::HasSubstr;
using testing::ThrowsMessage;

Image MakeImageView(const cv::Mat& bgr) { return {bgr.data, bgr.cols, bgr.rows, bgr.step}; }

Pose GetPose(const PinholeCamera& camera) {
  const cv::Point3f x = camera.right;
  const cv::Point3f y = camera.down;
  const cv::Point3f z = camera.forward;
  return {{x.x, y.x, z.x, x.y, y.y, z.y, x.z, y.z, z.z},
          {camera.position_m.x, camera.position_m.y, camera.position_m.z}};
}

double ComputeBoxIou(const cv::Rect2f& a, const cv::Rect2f& b) {
  const double intersection = (a & b).area();
  return intersection / (a.area() + b.area() - intersection);
}

TEST(ApiTracker, MedianPositionErrorWithTruePosesIsUnderThreePercent) {
  const RenderedRow row({.seed = 2, .bunches = 12, .size = {640, 360}, .frames_per_second = 6});
  const std::vector<cv::Point3f> true_positions = row.GetBunchPositionsM();
  // The crop moves the principal point 40 px off the frame's center.
  const cv::Rect crop(80, 0, 560, 360);
  const double focal_px = row.Camera(1).focal_px;
  Tracker tracker({.intrinsics = Intrinsics{focal_px, focal_px, 319.5 - crop.x, 179.5}});
  std::vector<double> relative_errors;
  int covered_count = 0;
  for (int frame = 1; frame <= row.GetFrameCount(); ++frame) {
    const RenderedView image = row.Render(frame);
    const PinholeCamera camera = row.Camera(frame);
    for (const Bunch& bunch :
         tracker.Add(MakeImageView(image.bgr(crop)), row.GetTimeS(frame), {}, GetPose(camera))) {
      const cv::Rect2f box(bunch.left + static_cast<float>(crop.x), bunch.top,
                           bunch.right - bunch.left, bunch.bottom - bunch.top);
      for (const Annotation& truth : image.bunches) {
        if (!bunch.position || ComputeBoxIou(box, truth.box) < 0.5) continue;
        const cv::Point3f offset =
            true_positions.at(truth.track_id.value_or(0) - 1) - camera.position_m;
        const cv::Vec3d expected(offset.dot(camera.right), offset.dot(camera.down),
                                 offset.dot(camera.forward));
        const cv::Vec3d error = cv::Vec3d(bunch.position->xyz.data()) - expected;
        relative_errors.push_back(cv::norm(error) / cv::norm(expected));
        // The 95th percentile of chi-squared with 3 degrees of freedom.
        if (error.dot(cv::Matx33d(bunch.position->covariance.data()).inv() * error) < 7.81)
          ++covered_count;
      }
    }
  }
  ASSERT_GT(relative_errors.size(), 30);
  const double coverage = covered_count / static_cast<double>(relative_errors.size());
  RecordProperty("median_relative_error", std::to_string(ComputeMedian(relative_errors)));
  RecordProperty("sample_count", std::to_string(relative_errors.size()));
  RecordProperty("coverage", std::to_string(coverage));
  EXPECT_LT(ComputeMedian(relative_errors), 0.03);
  EXPECT_GT(coverage, 0.8);
}

TEST(ApiMask, DecodesColumnMajorRunsToRowMajorPixels) {
  std::vector<uint8_t> pixels(6);
  Mask{3, 2, {1, 2, 3}}.Decode(pixels.data());
  EXPECT_THAT(pixels, testing::ElementsAre(0, 1, 0, 1, 0, 0));
}

// One test, since rendering the video takes most of its time.
TEST(ApiTypedCalls, AgreeWithTheirFilesAndWithEachOther) {
  const ScopedTestDirectory directory;
  WriteSyntheticRow({.bunches = 5, .size = {480, 270}, .frames_per_second = 6}, directory.GetPath(),
                    {.threads = 2});
  const fs::path video = directory / "video.mp4";
  const CountResult count = CountVideo({video}, {}, {.output_directory = directory / "count"});
  ASSERT_GT(count.count, 0);
  EXPECT_EQ(std::ssize(count.bunches), count.count);
  const TrackingMetrics metrics =
      EvaluateTracks(directory / "gt.txt", directory / "count/tracks.txt");
  EXPECT_EQ(metrics.count, count.count);
  EXPECT_EQ(EvaluateTracks(directory / "gt.txt", directory / "gt.txt").mota, 1);

  std::ofstream(directory / "sheet.csv")
      << "block,video,length_m,block_length_m\nNorth,video.mp4,2,200\n";
  const SurveyResult survey =
      RunSurvey(directory / "sheet.csv", {}, {.output_directory = directory / "survey"});
  EXPECT_NEAR(survey.blocks.at("North").bunches.value_or({}).value, 100 * count.count, 1e-6);

  const DetectResult detections =
      DetectImages(video, {.input_px = 320}, {.output_directory = directory / "detect"});
  EXPECT_EQ(std::ssize(detections.images), count.frame_count);
  const fs::path annotations = directory / "detect/annotations.json";
  EXPECT_EQ(EvaluateDetections(annotations, annotations).f1, 1);

  const CustomDetector failing{
      [](const Image&) -> std::vector<Bunch> { throw std::range_error("from the detector"); }};
  EXPECT_THROW(static_cast<void>(CountVideo({video}, {.detector = failing})), std::range_error);
  EXPECT_THROW(static_cast<void>(CountVideo({video}, {}, {.stop = [] { return true; }})), Stopped);
}

TEST(ApiTypedCalls, RejectInvalidOptionsAndLeaveNoDirectory) {
  const ScopedTestDirectory directory;
  const RunOptions run{.output_directory = directory / "output"};
  EXPECT_THAT([&] { return CountVideo({"row.mp4"}, {.min_score = 2}, run); },
              ThrowsMessage<InputError>(HasSubstr("min_score is `2`")));
  EXPECT_THAT([&] { return DetectImages("photos", {}, {.threads = 0}); },
              ThrowsMessage<InputError>(HasSubstr("threads is `0`")));
  EXPECT_THAT([&] { return AdaptModel({"row.mp4"}, {.steps = -1}, run); },
              ThrowsMessage<InputError>(HasSubstr("steps is `-1`")));
  EXPECT_THAT([&] { return TrainModel({"labels"}, {.batch = 0}, run); },
              ThrowsMessage<InputError>(HasSubstr("batch is `0`")));
  EXPECT_THAT([&] { return RunSurvey("sheet.csv", {}, {}); },
              ThrowsMessage<InputError>(HasSubstr("output_directory")));
  EXPECT_TRUE(fs::is_empty(directory.GetPath()));
}

}  // namespace
}  // namespace vinea::api
