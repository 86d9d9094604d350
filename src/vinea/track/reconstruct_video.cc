#include "vinea/track/reconstruct_video.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/infer/detect_images.h"
#include "vinea/sfm/colmap_model.h"
#include "vinea/sfm/reconstructor.h"

namespace vinea {
namespace {

constexpr int kFormatVersion = 1;

int CountPosedFrames(const Reconstruction& reconstruction) {
  return static_cast<int>(std::ranges::count_if(
      reconstruction.posed_frames, [](const auto& frame) { return frame.has_value(); }));
}

void WriteSummary(const ReconstructSummary& summary, const std::vector<Segment>& segments,
                  const std::filesystem::path& file) {
  constexpr std::array kMotionNames = {"walking", "still", "turning", "broken"};
  std::vector<std::string> warnings = summary.read_errors;
  warnings.append_range(summary.warnings);
  nlohmann::ordered_json json = {
      {"format_version", kFormatVersion},       {"frames", summary.frame_count},
      {"posed", summary.posed_frame_count},     {"points", summary.point_count},
      {"mean_error_px", summary.mean_error_px}, {"warnings", warnings}};
  for (const Segment& segment : segments) {
    json["segments"].push_back(
        {{"movement", kMotionNames.at(static_cast<size_t>(segment.camera_motion))},
         {"first_frame", segment.first_frame},
         {"last_frame", segment.last_frame},
         {"from_s", segment.from_s},
         {"to_s", segment.to_s},
         {"posed", segment.submap_index.has_value()}});
  }
  // A file's name need not be UTF-8.
  WriteFileAtomically(file, DumpJson(json, 2) + "\n");
}

}  // namespace

DetectedFrame MakeDetectedFrame(const AnalyzedFrame& keyframe) {
  DetectedFrame frame{keyframe.frame.number, keyframe.frame.time_s,
                      keyframe.detections.value_or({})};
  std::erase_if(frame.detections, [&](const Detection& detection) {
    return ClipBox(detection.box, keyframe.record.size).area() < 1;
  });
  return frame;
}

ReconstructedVideo ReconstructVideo(const Take& video, const Keyframes& keyframes,
                                    const std::filesystem::path& colmap, const Context& context,
                                    const std::function<void(const Frame&)>& on_frame) {
  ReconstructOptions options = ReconstructOptions::MakeHighAccuracyPreset();
  options.colmap = colmap;
  Reconstructor reconstructor(options);
  ReconstructedVideo reconstructed;
  const auto add_frame = [&](const AnalyzedFrame& frame) {
    if (frame.detections) reconstructed.keyframes.push_back(MakeDetectedFrame(frame));
    reconstructor.Add(frame.frame, *frame.pyramid, frame.flow, frame.is_shot_boundary);
  };
  reconstructed.result =
      FrameAnalyzer(keyframes, {.on_frame = on_frame}, add_frame).AnalyzeVideo(video, context);
  reconstructed.reconstruction = std::move(reconstructor).Finish();
  const auto frame_count = std::ssize(reconstructed.result.frames);
  const auto missing_count = frame_count - CountPosedFrames(reconstructed.reconstruction);
  if (missing_count > 0 && !colmap.empty()) {
    reconstructed.result.warnings.push_back(
        fmt::format("The COLMAP model lacks {} of the video's {} frames, so no box in those is "
                    "linked to another.",
                    missing_count, frame_count));
  }
  return reconstructed;
}

ReconstructSummary WriteReconstruction(const std::filesystem::path& video,
                                       const std::filesystem::path& directory,
                                       const Context& context) {
  Reconstructor reconstructor(ReconstructOptions::MakeHighAccuracyPreset());
  std::vector<std::string> names;
  std::vector<int> frame_numbers;
  const auto add_frame = [&](const AnalyzedFrame& analyzed) {
    // The COLMAP model must name only readable images, so its frames are renumbered.
    if (!analyzed.is_readable) return;
    Frame frame = analyzed.frame;
    names.push_back(frame.file.empty() ? FormatFrameFileName(frame.number)
                                       : frame.file.filename().string());
    frame_numbers.push_back(std::exchange(frame.number, static_cast<int>(names.size())));
    reconstructor.Add(frame, *analyzed.pyramid, analyzed.flow, analyzed.is_shot_boundary);
  };
  const TrackingResult result =
      FrameAnalyzer({.rule = [](const Frame&) { return false; }}, {}, add_frame)
          .AnalyzeVideo(video, context);
  if (names.size() < 2) {
    throw InputError("{}: has only one frame, which shows no depth. Give a video of a walk.",
                     video.string());
  }
  Reconstruction reconstruction = std::move(reconstructor).Finish();
  for (Segment& segment : reconstruction.segments) {
    segment.first_frame = frame_numbers.at(segment.first_frame - 1);
    segment.last_frame = frame_numbers.at(segment.last_frame - 1);
  }

  ReconstructSummary summary{.frame_count = static_cast<int>(names.size()),
                             .posed_frame_count = CountPosedFrames(reconstruction),
                             .point_count = reconstruction.points.size(),
                             .mean_error_px = ComputeMeanReprojectionErrorPx(reconstruction),
                             .warnings = DescribeSegments(reconstruction.segments),
                             .read_errors = result.pass.read_errors};
  WriteColmapModels(reconstruction, [&](int frame) { return names[frame - 1]; }, directory);
  WriteSummary(summary, reconstruction.segments, directory / "summary.json");
  return summary;
}

}  // namespace vinea
