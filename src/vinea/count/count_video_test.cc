#include "vinea/count/count_video.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <opencv2/core.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/option_check.h"
#include "vinea/core/testing.h"
#include "vinea/core/thread_budget.h"
#include "vinea/flow/keyframe_selector.h"
#include "vinea/flow/testing.h"
#include "vinea/media/video_hash.h"
#include "vinea/media/video_writer.h"
#include "vinea/synth/ground_truth.h"
#include "vinea/synth/row.h"
#include "vinea/track/tracker.h"

namespace vinea {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;
using testing::ThrowsMessage;

const cv::Size kFrameSize(320, 180);

// Writes a textured plane that moves by 4 px a frame at 10 Hz. `get_seed` returns each frame's
// texture seed; 0 is a black frame. Black bars of `bar_px` lie above and below it.
void WritePanningVideo(const std::filesystem::path& file, int frame_count,
                       const std::function<int(int)>& get_seed, int bar_px = 0) {
  VideoWriter writer(file, kFrameSize + cv::Size(0, 2 * bar_px), 10);
  for (int i = 0; i < frame_count; ++i) {
    const int seed = get_seed(i + 1);
    // Quantization gives the texture sharp edges, as in an image that is in focus.
    const cv::Mat texture = MakeRandomTexture(kFrameSize + cv::Size(4 * frame_count, 0), seed) &
                            cv::Scalar::all(seed == 0 ? 0 : 0xC0);
    cv::Mat image;
    cv::copyMakeBorder(texture(cv::Rect({4 * (frame_count - i), 0}, kFrameSize)).clone(), image,
                       bar_px, bar_px, 0, 0, cv::BORDER_CONSTANT);
    writer.Write(image, i / 10.0);
  }
  writer.Finish();
}

// MOT rows for one bunch on that plane.
std::string MakeDetectionRows(int frame_count, int stride = 1, std::string_view score = "0.8") {
  std::string rows;
  for (int frame = 1; frame <= frame_count; frame += stride) {
    rows += fmt::format("{},-1,{},50,40,60,{}\n", frame, 20 + 4 * frame, score);
  }
  return rows;
}

class CountTest : public testing::Test {
 protected:
  CountResult CountRows(const std::string& rows, const CountOptions& options = {},
                        const Context& context = {}) {
    WriteFileAtomically(directory_ / "det.txt", rows);
    return CountVideo(video_, MakeMotFileSource(directory_ / "det.txt", options, context), options,
                      context);
  }

  ScopedTestDirectory directory_;
  std::filesystem::path video_ = directory_ / "row.mp4";
};

TEST_F(CountTest, CountsNoisyDetectionsIndependentlyOfThreadCount) {
  const RenderedRow row({.seed = 7, .bunches = 12, .size = {480, 270}, .frames_per_second = 10});
  VideoWriter writer(video_, {480, 270}, 10);
  std::vector<std::vector<Annotation>> ground_truth;
  std::string rows;
  cv::RNG rng(1);
  for (int frame = 1; frame <= row.GetFrameCount(); ++frame) {
    const RenderedView view = row.Render(frame);
    writer.Write(view.bgr, row.GetTimeS(frame));
    ground_truth.push_back(view.bunches);
    for (const Annotation& bunch : view.bunches) {
      if (bunch.crowd || rng.uniform(0, 5) == 0) continue;
      const Box& box = bunch.box;
      rows += fmt::format("{},-1,{},{},{},{},0.7\n", frame, box.x + rng.gaussian(0.05 * box.width),
                          box.y + rng.gaussian(0.05 * box.height), box.width, box.height);
    }
    rows += fmt::format("{},-1,{},{},30,45,0.6\n", frame, rng.uniform(0, 450), rng.uniform(0, 225));
  }
  writer.Finish();

  const CountResult result = CountRows(rows);
  const auto bunches = static_cast<double>(BuildGroundTruthTracks(ground_truth, 10).size());
  EXPECT_NEAR(result.GetCount(), bunches, 0.1 * bunches);
  EXPECT_TRUE(result.warnings.empty());
  for (size_t index = 0; index < result.tracks.size(); ++index) {
    EXPECT_TRUE(std::ranges::contains(result.tracks[index].boxes, result.bunches[index].time_s,
                                      &TrackBox::time_s));
  }

  const CountRange range = result.ComputeCountRange().value_or(CountRange());
  EXPECT_LE(range.low, bunches);
  EXPECT_GE(range.high, bunches);

  const ThreadBudget budget(6);
  const CountResult parallel_result = CountRows(rows, {}, {.threads = 6});
  ASSERT_EQ(parallel_result.manual_edit.result_id, result.manual_edit.result_id);
  for (size_t index = 0; index < result.bunches.size(); ++index) {
    EXPECT_EQ(parallel_result.bunches[index].probability, result.bunches[index].probability);
    EXPECT_EQ(parallel_result.bunches[index].jpeg, result.bunches[index].jpeg);
  }
}

TEST_F(CountTest, ReturnsABoxInEveryFrameAndWritesNothing) {
  WritePanningVideo(video_, 20, [](int) { return 1; });
  const CountResult result = CountRows(MakeDetectionRows(20));
  ASSERT_EQ(result.GetCount(), 1);
  ASSERT_EQ(result.tracks[0].boxes.size(), 20);
  EXPECT_GT(ComputeIou(result.tracks[0].boxes[9].box, {60, 50, 40, 60}), 0.98);
  EXPECT_FALSE(result.bunches[0].jpeg.empty());
  EXPECT_TRUE(result.manual_edit.IsForVideo(ComputeVideoHash(video_)));
  // The video and det.txt.
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(directory_.GetPath())), 2);

  const CountResult bare_result =
      CountRows(MakeDetectionRows(20), {.make_thumbnails = false, .video_hash = "abc"});
  EXPECT_TRUE(bare_result.bunches.at(0).jpeg.empty());
  EXPECT_TRUE(bare_result.manual_edit.result_id.starts_with("abc-"));
}

TEST_F(CountTest, AssignsEachBunchToTheStretchInWhichItCrossesTheCenter) {
  WritePanningVideo(video_, 30, [](int) { return 1; });
  // The centers start at x = 220, 140, 80 and 10, and move by 40 px a second. So the first is past
  // x = 160, the next two cross it at 0.5 s and 2 s, and the last never does.
  std::string rows;
  for (int frame = 1; frame <= 30; ++frame) {
    for (const auto& [x, y] : {std::pair(220, 10), {140, 100}, {80, 10}, {10, 100}}) {
      const Box box = ClipBox({x - 20.0 + 4 * (frame - 1), 1.0 * y, 40, 60}, kFrameSize);
      if (!box.empty()) rows += fmt::format("{},-1,{},{},{},60,0.8\n", frame, box.x, y, box.width);
    }
  }
  EXPECT_EQ(CountRows(rows).GetCount(), 4);
  EXPECT_EQ(CountRows(rows, {.end_s = 0.3}).GetCount(), 1);
  EXPECT_EQ(CountRows(rows, {.start_s = 0.3, .end_s = 1.8}).GetCount(), 1);
  EXPECT_EQ(CountRows(rows, {.start_s = 1.8}).GetCount(), 2);

  const CountResult result = CountRows(rows, {.start_s = 1.8, .end_s = 9});
  ASSERT_EQ(result.GetCount(), 1);
  EXPECT_EQ(result.tracks[0].id, 1);
  EXPECT_NEAR(result.tracks[0].boxes[0].box.x, 60, 2);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("the video lasts only 3.0 s")));
  EXPECT_THROW(CountRows(rows, {.start_s = 3.5}), InputError);
}

TEST_F(CountTest, CountsEachClassOfADetectorFunction) {
  WritePanningVideo(video_, 5, [](int) { return 1; });
  const auto detect = [](const ImageSource&) {
    return std::vector<Detection>{
        {{20, 50, 40, 60}, 0.9F, 2}, {{120, 50, 40, 60}, 0.9F, 0}, {{220, 50, 40, 60}, 0.9F, 2}};
  };
  DetectionSource source = MakeFunctionSource(detect, 0.35F, "function", {}, {});
  source.classes = {"red", "rose", "white"};
  EXPECT_THAT(CountVideo(video_, source, {}, {}).CountByClass(),
              ElementsAre(Pair("red", 1), Pair("rose", 0), Pair("white", 2)));
}

TEST_F(CountTest, RejectsInvalidOptionsBeforeReadingTheVideo) {
  const TrackerFactory make_tracker = [](double) { return std::unique_ptr<Tracker>(); };
  for (const auto& [options, name] :
       {std::pair(CountOptions{.min_score = 2}, "min_score "),
        {{.detect_hz = 0}, "detect_hz "},
        {{.start_s = -1}, "start "},
        {{.start_s = 5, .end_s = 5}, "end "},
        {{.end_s = 0}, "end "},
        {{.length_m = std::nan("")}, "length_m "},
        {{.causal = true, .length_m = 5}, "length_m "},
        {{.causal = true, .colmap = "model"}, "colmap "},
        {{.causal = true, .make_tracker = make_tracker}, "causal "}}) {
    EXPECT_THAT([&] { return CountVideo(video_, {}, options, {}); },
                ThrowsMessage<OptionError>(StartsWith(name)));
  }
}

TEST_F(CountTest, TracksWithinBlackBarsAndGivesBoxesOfTheWholeFrame) {
  WritePanningVideo(video_, 20, [](int) { return 1; }, 192);
  std::string rows;
  for (int frame = 1; frame <= 20; ++frame) {
    // The second lies on a bar.
    rows +=
        fmt::format("{0},-1,{1},242,40,60,0.8\n{0},-1,50,20,40,60,0.8\n", frame, 20 + 4 * frame);
  }
  const CountResult result = CountRows(rows);
  ASSERT_EQ(result.GetCount(), 1);
  EXPECT_GT(ComputeIou(result.tracks[0].boxes.at(9).box, {60, 242, 40, 60}), 0.98);
  EXPECT_EQ(result.warnings, std::vector<std::string>());
}

TEST_F(CountTest, AcceptsAnyFrameStrideAndScoreScale) {
  WritePanningVideo(video_, 20, [](int) { return 1; });
  for (const std::string& rows :
       {MakeDetectionRows(20, 4), MakeDetectionRows(20, 1, "87"), MakeDetectionRows(20, 1, "0"),
        MakeDetectionRows(20, 1, "0.05"), MakeDetectionRows(20, 1, "-1")}) {
    const CountResult result = CountRows(rows);
    ASSERT_EQ(result.GetCount(), 1) << rows;
    EXPECT_EQ(result.tracks[0].boxes.size(), 20);
    EXPECT_LE(result.tracks[0].score, 1);
  }
}

TEST_F(CountTest, RejectsLowScoresOnAnyScale) {
  WritePanningVideo(video_, 20, [](int) { return 1; });
  for (const auto& [high_score, low_score] :
       {std::pair("0.9", "0.05"), {"90", "5"}, {"2.5", "-0.4"}}) {
    std::string rows = MakeDetectionRows(20, 1, high_score);
    for (int frame = 1; frame <= 20; ++frame) {
      rows += fmt::format("{},-1,{},50,40,60,{}\n", frame, 150 + 4 * frame, low_score);
    }
    EXPECT_EQ(CountRows(rows).GetCount(), 1) << high_score;
  }
}

TEST_F(CountTest, WarnsOfDetectionsOfAnotherVideo) {
  WritePanningVideo(video_, 5, [](int) { return 1; });
  const CountResult result = CountRows(MakeDetectionRows(9) + "2,-1,900,500,40,60,1\n");
  ASSERT_EQ(result.warnings.size(), 2);
  EXPECT_TRUE(result.warnings[0].contains("up to frame 9"));
  EXPECT_TRUE(result.warnings[1].contains("first in frame 2"));
  EXPECT_EQ(CountRows("").warnings, std::vector<std::string>{"det.txt holds no boxes."});
}

TEST_F(CountTest, EndsTracksAtShotBoundaryAndBlackFrames) {
  WritePanningVideo(video_, 36, [](int frame) {
    return frame <= 10 ? 1 : frame > 20 && frame <= 24 ? 0 : 2;
  });
  const CountResult result = CountRows(MakeDetectionRows(36));
  ASSERT_EQ(result.warnings.size(), 3);
  // A shot of one second is too short to initialize the reconstruction.
  EXPECT_TRUE(result.warnings[2].contains("no camera poses"));
  EXPECT_TRUE(result.warnings[0].starts_with("At 1.0 s (frame 11)"));
  EXPECT_TRUE(result.warnings[1].starts_with("From 2.0 s (frame 21) to 2.4 s"));
  // The bunch after the black frames is recognized as the one before them.
  ASSERT_GE(result.GetCount(), 2);
  EXPECT_EQ(result.tracks[0].boxes.back().frame, 10);
  EXPECT_EQ(result.tracks[1].boxes.front().frame, 11);
  EXPECT_EQ(result.tracks[1].boxes.back().frame, 36);
}

TEST_F(CountTest, ReturnsZeroWithoutDetections) {
  WritePanningVideo(video_, 5, [](int) { return 1; });
  const auto detect_nothing = [](const ImageSource&) { return std::vector<Detection>(); };
  const CountResult result =
      CountVideo(video_, MakeFunctionSource(detect_nothing, 0.35F, "none", {}, {}), {}, {});
  EXPECT_EQ(result.GetCount(), 0);
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_TRUE(result.warnings[0].contains("too small"));
}

TEST_F(CountTest, SelectsKeyframesByTravelUnlessARateIsGiven) {
  const auto count_detector_calls = [&](const CountOptions& options) {
    std::atomic<int> call_count = 0;
    const auto detect = [&](const ImageSource&) {
      ++call_count;
      return std::vector<Detection>();
    };
    std::ignore =
        CountVideo(video_, MakeFunctionSource(detect, 0.35F, "none", options, {}), options, {});
    return call_count.load();
  };
  // A travel of half the frame's width.
  WritePanningVideo(video_, 41, [](int) { return 1; });
  EXPECT_NEAR(count_detector_calls({}), 1 + 0.5 / KeyframeOptions().detection_spacing, 1);
  EXPECT_EQ(count_detector_calls({.detect_hz = 5}), 21);
}

TEST_F(CountTest, SuggestsDetectCommandForSingleFrame) {
  WritePanningVideo(video_, 1, [](int) { return 1; });
  try {
    CountRows(MakeDetectionRows(1));
    FAIL();
  } catch (const InputError& error) {
    EXPECT_TRUE(std::string(error.what()).contains("vinea detect"));
  }
}

TEST_F(CountTest, CountsReadableFramesOfCorruptVideo) {
  WritePanningVideo(video_, 40, [](int) { return 1; });
  std::string bytes = ReadFile(video_);
  std::fill_n(bytes.begin() + std::ssize(bytes) * 3 / 4, bytes.size() / 10, '\0');
  WriteFileAtomically(video_, bytes);
  const CountResult result = CountRows(MakeDetectionRows(40));
  EXPECT_GE(result.GetCount(), 1);
  EXPECT_FALSE(result.read_errors.empty());
}

}  // namespace
}  // namespace vinea
