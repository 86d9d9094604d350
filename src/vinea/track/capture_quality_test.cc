#include "vinea/track/capture_quality.h"

#include <gmock/gmock.h>

#include <functional>

#include "vinea/core/testing.h"
#include "vinea/flow/testing.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

const cv::Size kSize(480, 270);

// Four seconds of a texture at 20 Hz. From 1 s to 3 s, `corrupt` changes each frame, and the
// texture moves by `shift_px` a frame.
std::vector<std::string> MonitorSequence(const std::function<void(cv::Mat&)>& corrupt,
                                         int shift_px = 6) {
  const cv::Mat texture = MakeRandomTexture(kSize + cv::Size(80 * shift_px, 0), 1);
  CaptureQualityMonitor monitor;
  Pyramid previous;
  for (int frame = 0, x = 0; frame < 80; ++frame) {
    const bool is_corrupt = frame >= 20 && frame <= 60;
    x += is_corrupt ? shift_px : 6;
    cv::Mat bgr = texture(cv::Rect({x, 0}, kSize)).clone();
    if (is_corrupt) corrupt(bgr);
    const Pyramid pyramid = BuildPyramid(*MakeImageSource(bgr));
    monitor.AddFlow(frame / 20.0, ComputeSparseFlow(previous, pyramid), pyramid.frame_size);
    monitor.AddImage(frame / 20.0, pyramid);
    previous = pyramid;
  }
  return monitor.FormatWarnings();
}

TEST(CaptureQualityMonitor, AcceptsGoodAndLowContrastVideo) {
  EXPECT_THAT(MonitorSequence([](cv::Mat&) {}), IsEmpty());
  EXPECT_THAT(MonitorSequence([](cv::Mat& bgr) { bgr.convertTo(bgr, -1, 0.4, 60); }), IsEmpty());
}

TEST(CaptureQualityMonitor, NamesEachFaultWithItsTimes) {
  EXPECT_THAT(MonitorSequence([](cv::Mat&) {}, 30),
              ElementsAre(StartsWith("From 1.0 s to 3.0 s the camera moves too fast")));
  EXPECT_THAT(MonitorSequence([](cv::Mat& bgr) { bgr *= 0.2; }),
              ElementsAre(StartsWith("From 1.0 s to 3.0 s the picture is too dark")));
  for (const cv::Size kernel_size : {cv::Size(7, 1), cv::Size(1, 7)}) {
    EXPECT_THAT(MonitorSequence([&](cv::Mat& bgr) { cv::blur(bgr, bgr, kernel_size); }),
                ElementsAre(StartsWith("From 1.0 s to 3.0 s the picture is blurred")));
  }
}

// Three seconds at 30 Hz in which each image is repeated three times.
std::vector<std::string> MonitorRepeatedFrames(int shift_px) {
  const cv::Mat texture = MakeRandomTexture(kSize + cv::Size(30 * shift_px, 0), 1);
  CaptureQualityMonitor monitor;
  Pyramid previous;
  for (int index = 0; index < 90; ++index) {
    const Pyramid pyramid =
        BuildPyramid(*MakeImageSource(texture(cv::Rect({index / 3 * shift_px, 0}, kSize)).clone()));
    monitor.AddFlow(index / 30.0, ComputeSparseFlow(previous, pyramid), pyramid.frame_size);
    monitor.AddImage(index / 30.0, pyramid);
    previous = pyramid;
  }
  return monitor.FormatWarnings();
}

TEST(CaptureQualityMonitor, MeasuresTheMeanSpeedOverRepeatedFrames) {
  // 0.5 and 1.25 frame widths a second.
  EXPECT_THAT(MonitorRepeatedFrames(24), IsEmpty());
  EXPECT_THAT(MonitorRepeatedFrames(60), ElementsAre(testing::HasSubstr("moves too fast")));
}

TEST(CaptureQualityMonitor, MeasuresBrightnessBetweenBlackBars) {
  const auto add_bars = [](cv::Mat& bgr) {
    bgr.colRange(0, 140) = 0;
    bgr.colRange(260, bgr.cols) = 0;
    bgr(cv::Rect(10, 20, 12, 80)) = cv::Scalar::all(255);
  };
  EXPECT_THAT(MonitorSequence(add_bars), IsEmpty());
  EXPECT_THAT(MonitorSequence([&](cv::Mat& bgr) { add_bars(bgr *= 0.2); }),
              ElementsAre(StartsWith("From 1.0 s to 3.0 s the picture is too dark")));
}

TEST(CaptureQualityMonitor, AcceptsRealClip) {
  const std::filesystem::path clip =
      GetRealDataDirectory() / "clips" / "pizzutello-a" / "video.mp4";
  if (!std::filesystem::exists(clip)) GTEST_SKIP() << clip << " is absent";
  VideoReader reader(clip);
  CaptureQualityMonitor monitor;
  Pyramid previous;
  while (const std::optional<Frame> frame = reader.ReadFrame()) {
    const Pyramid pyramid = BuildPyramid(*frame->image);
    monitor.AddFlow(frame->time_s, ComputeSparseFlow(previous, pyramid), pyramid.frame_size);
    monitor.AddImage(frame->time_s, pyramid);
    previous = pyramid;
  }
  EXPECT_THAT(monitor.FormatWarnings(), IsEmpty());
}

TEST(FaultIntervals, IgnoresBriefFaultsAndListsOnlyTheFirstIntervals) {
  FaultIntervals jolts;
  FaultIntervals repeated;
  for (int sample = 0; sample < 200; ++sample) {
    jolts.Add(sample / 5.0, sample % 3 == 0);
    repeated.Add(sample / 5.0, sample % 25 <= 10 && sample != 3);
  }
  EXPECT_EQ(jolts.FormatIntervals(), std::nullopt);
  EXPECT_EQ(repeated.FormatIntervals(),
            "From 0.0 s to 2.0 s, from 5.0 s to 7.0 s, from 10.0 s to 12.0 s, from 15.0 s to "
            "17.0 s, from 20.0 s to 22.0 s, and at 3 later times,");
}

TEST(GetDistanceWarning, NamesTheTimesWithOnlySmallBunches) {
  std::vector<FrameRecord> frames;
  std::vector<Track> tracks(4);
  for (int frame = 1; frame <= 41; ++frame) {
    frames.push_back({(frame - 1) / 10.0, kSize});
    for (int i = 0; i < 3; ++i) tracks[i].boxes.push_back({frame, 0, {50.0 * i, 0, 12, 18}});
    if (frame <= 20) tracks[3].boxes.push_back({frame, 0, {300, 0, 40, 60}});
  }
  EXPECT_THAT(GetDistanceWarning(tracks, frames).value_or(""),
              StartsWith("From 2.0 s to 4.0 s the fruit is too far away"));
  EXPECT_EQ(GetDistanceWarning(std::span(tracks).subspan(1), frames), std::nullopt);
}

TEST(GetSmallFruitWarning, WarnsUnlessACountedBunchIsLarge) {
  const std::vector<FrameRecord> frames = {{0, kSize}};
  const Track small{.boxes = {{1, 0, {0, 0, 12, 18}}}};
  const Track large{.boxes = {{1, 0, {0, 0, 40, 60}}}};
  EXPECT_THAT(GetSmallFruitWarning({}, frames).value_or(""), StartsWith("No bunch was counted"));
  EXPECT_THAT(GetSmallFruitWarning(std::vector{small}, frames).value_or(""),
              StartsWith("Every counted bunch is small"));
  EXPECT_EQ(GetSmallFruitWarning(std::vector{small, large}, frames), std::nullopt);
}

TEST(GetMissingPoseWarning, NamesTheTimesOfBunchesWithoutAnyPose) {
  std::vector<TrackedBunch> bunches(2);
  for (int frame = 1; frame <= 21; ++frame) {
    bunches[0].track.boxes.push_back({frame, (frame - 1) / 10.0});
    bunches[1].track.boxes.push_back({frame + 40, (frame + 39) / 10.0});
  }
  bunches[0].has_pose = true;
  EXPECT_THAT(GetMissingPoseWarning(bunches).value_or(""),
              StartsWith("From 4.0 s to 6.0 s no camera poses"));
  bunches[1].has_pose = true;
  EXPECT_EQ(GetMissingPoseWarning(bunches), std::nullopt);
}

}  // namespace
}  // namespace vinea
