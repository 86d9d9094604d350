#include "vinea/sfm/reconstructor.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "vinea/core/error.h"
#include "vinea/core/testing.h"
#include "vinea/flow/testing.h"
#include "vinea/sfm/colmap_model.h"
#include "vinea/sfm/correspondences.h"
#include "vinea/sfm/trajectory_testing.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Reconstruction ReconstructFrames(const std::vector<Frame>& frames,
                                 const ReconstructOptions& options) {
  Reconstructor reconstructor(options);
  Pyramid previous;
  for (const Frame& frame : frames) {
    const Pyramid pyramid = BuildPyramid(*frame.image);
    reconstructor.Add(frame, pyramid, ComputeSparseFlow(previous, pyramid), false);
    previous = pyramid;
  }
  return std::move(reconstructor).Finish();
}

struct RenderedSequence {
  explicit RenderedSequence(const RowOptions& options) {
    const RenderedRow row(options);
    for (int frame = 1; frame <= row.GetFrameCount(); ++frame) {
      frames.push_back({frame, row.GetTimeS(frame), MakeImageSource(row.Render(frame).bgr)});
      path.emplace_back(cv::Point3d(row.Camera(frame).position_m));
    }
  }

  std::vector<Frame> frames;
  std::vector<cv::Vec3d> path;
};

RenderedSequence RenderShortSequence(uint64_t seed) {
  return RenderedSequence(
      {.seed = seed, .bunches = 7, .size = {480, 270}, .frames_per_second = 10});
}

std::vector<Frame> ReadClipFrames(const std::string& name) {
  VideoReader reader(GetRealDataDirectory() / "clips" / name / "video.mp4");
  std::vector<Frame> frames;
  while (auto frame = reader.ReadFrame()) frames.push_back(*frame);
  return frames;
}

TEST(Reconstructor, RecoversTrajectoryAlongRenderedRowAndBack) {
  const RenderedSequence sequence({.seed = 2,
                                   .bunches = 9,
                                   .size = {480, 270},
                                   .frames_per_second = 10,
                                   .path = {{0, 0}, {2, 1.5}, {3, 1.5}, {5, 0, 1.5}}});
  for (const ReconstructOptions& options :
       {ReconstructOptions(), ReconstructOptions::MakeHighAccuracyPreset()}) {
    const Reconstruction result = ReconstructFrames(sequence.frames, options);
    EXPECT_LT(ComputeTrajectoryError(result, sequence.path).max, 0.01);
    EXPECT_LT(ComputeMeanReprojectionErrorPx(result), 0.5);
  }
}

// It takes minutes, so it runs only on request. docs/benchmarks.md has its results.
TEST(Reconstructor, DISABLED_FindsThePathsOfTwentyRows) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    const RenderedSequence sequence(AddRoundTripPath({.seed = 100 + seed,
                                                      .bunches = 24,
                                                      .size = {640, 360},
                                                      .frames_per_second = 10,
                                                      .pergola = seed % 4 == 0}));
    const TrajectoryError error =
        ComputeTrajectoryError(ReconstructFrames(sequence.frames, {}), sequence.path);
    fmt::print("Row {}: RMS {:.3f}%, worst {:.3f}%\n", seed, 100 * error.rms, 100 * error.max);
    EXPECT_LT(error.max, 0.01);
  }
}

TEST(Reconstructor, KeepsTracks2dForStationaryCamera) {
  const auto texture = MakeImageSource(MakeRandomTexture({480, 270}, 1));
  const Reconstruction result =
      ReconstructFrames({{1, 0, texture}, {2, 0.1, texture}, {3, 0.2, texture}},
                        ReconstructOptions::MakeHighAccuracyPreset());
  EXPECT_EQ(result.FindPosedFrame(2), nullptr);
  const std::vector<Observations> points = ExtractCorrespondences(result);
  EXPECT_GT(MatchObservations(points[0], points[2]).size(), 300);
}

TEST(Reconstructor, AcceptsAnyImageSizeAndTexturelessImages) {
  for (const cv::Mat& bgr :
       {MakeRandomTexture({2, 2}, 1), MakeRandomTexture({4000, 8}, 1),
        MakeRandomTexture({8, 4000}, 1), cv::Mat(90, 160, CV_8UC3, cv::Scalar::all(0))}) {
    const Reconstruction result =
        ReconstructFrames({{1, 0, MakeImageSource(bgr)}, {2, 0.1, MakeImageSource(bgr)}},
                          ReconstructOptions::MakeHighAccuracyPreset());
    EXPECT_EQ(result.posed_frames.size(), 2);
    EXPECT_EQ(result.segments.back().last_frame, 2);
    EXPECT_TRUE(result.points.empty());
  }
}

TEST(Reconstructor, AcceptsOnlyColmapModelOfSameVideo) {
  const RenderedSequence sequence = RenderShortSequence(1);
  const Reconstruction original =
      ReconstructFrames(sequence.frames, ReconstructOptions::MakeHighAccuracyPreset());
  const ScopedTestDirectory directory;
  const ReconstructOptions from_model{.colmap = directory.GetPath()};
  const auto write = [&](const std::function<int(int)>& number) {
    WriteColmapModels(
        original, [&](int frame) { return fmt::format("take 2/f{}.png", number(frame)); },
        directory.GetPath());
  };

  for (const int first : {0, 1}) {
    write([&](int frame) { return frame - 1 + first; });
    const Reconstruction imported = ReconstructFrames(sequence.frames, from_model);
    EXPECT_LT(ComputeTrajectoryError(imported, sequence.path).max, 0.01);
    EXPECT_NEAR(imported.FindPosedFrame(1)->camera.focal_px,
                original.FindPosedFrame(1)->camera.focal_px, 0.1);
    EXPECT_NEAR(ComputeMeanReprojectionErrorPx(imported), ComputeMeanReprojectionErrorPx(original),
                0.01);
  }

  std::vector<Frame> larger = sequence.frames;
  std::vector<Frame> square = sequence.frames;
  for (Frame& frame : larger) frame.image = MakeImageSource(frame.image->GetBgr({960, 540}));
  for (Frame& frame : square) frame.image = MakeImageSource(frame.image->GetBgr({270, 270}));
  EXPECT_NEAR(ReconstructFrames(larger, from_model).FindPosedFrame(1)->camera.focal_px,
              2 * original.FindPosedFrame(1)->camera.focal_px, 0.2);

  const auto expect_input_error = [&](const std::vector<Frame>& frames, const char* cause) {
    EXPECT_THAT([&] { ReconstructFrames(frames, from_model); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  expect_input_error(square, "its images are 480x270");
  expect_input_error({sequence.frames.begin(), sequence.frames.begin() + 10},
                     "none of the video's 10 frames");
  // The same trajectory and speed, with different vines.
  expect_input_error(RenderShortSequence(2).frames, "its points move as the video does in only");
}

TEST(Reconstructor, InfersTheNumberingOfAColmapModelThatLacksAnEndFrame) {
  const RenderedSequence sequence = RenderShortSequence(1);
  const int frame_count = static_cast<int>(sequence.frames.size());
  // Both models have images numbered from 1 to frame_count - 1.
  for (const int missing_frame : {1, frame_count}) {
    std::vector<Frame> frames = sequence.frames;
    frames.erase(frames.begin() + missing_frame - 1);
    for (int i = 0; i < frame_count - 1; ++i) frames[i].number = i + 1;
    const ScopedTestDirectory directory;
    WriteColmapModels(
        ReconstructFrames(frames, ReconstructOptions::MakeHighAccuracyPreset()),
        [](int frame) { return fmt::format("{}.png", frame); }, directory.GetPath());
    const Reconstruction result =
        ReconstructFrames(sequence.frames, {.colmap = directory.GetPath()});
    for (const int frame : {1, frame_count}) {
      EXPECT_EQ(result.FindPosedFrame(frame) == nullptr, frame == missing_frame) << frame;
    }
  }
}

TEST(Reconstructor, AgreesWithColmapOnARealClip) {
  const std::filesystem::path model = GetRealDataDirectory() / "clips" / "pizzutello-b" / "colmap";
  if (!std::filesystem::exists(model)) GTEST_SKIP() << model << " is absent";
  const std::vector<Frame> frames = ReadClipFrames("pizzutello-b");
  const Reconstruction colmap = ReconstructFrames(frames, {.colmap = model});
  std::vector<cv::Vec3d> path;
  for (int frame = 1; frame <= 100; ++frame)
    path.push_back(colmap.FindPosedFrame(frame)->pose.center);

  for (const ReconstructOptions& options :
       {ReconstructOptions(), ReconstructOptions::MakeHighAccuracyPreset()}) {
    const Reconstruction result = ReconstructFrames(frames, options);
    const TrajectoryError error = ComputeTrajectoryError(result, path);
    fmt::print("{}: RMS {:.2f}%, worst {:.2f}%, focal length {:.0f} px against {:.0f}\n",
               options.high_resolution ? "Thorough" : "Light", 100 * error.rms, 100 * error.max,
               result.FindPosedFrame(1)->camera.focal_px,
               colmap.FindPosedFrame(1)->camera.focal_px);
    EXPECT_LT(error.max, 0.02);
    EXPECT_LT(ComputeMeanReprojectionErrorPx(result), 1);
  }
  EXPECT_THAT([&] { ReconstructFrames(ReadClipFrames("pizzutello-a"), {.colmap = model}); },
              ThrowsMessage<InputError>(HasSubstr("not of this video")));
}

}  // namespace
}  // namespace vinea
