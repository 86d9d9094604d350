#include "vinea/baselines/paper_trackers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "vinea/baselines/deep_sort.h"
#include "vinea/baselines/networks/embedder.h"
#include "vinea/baselines/sfm_tracker.h"
#include "vinea/core/option_check.h"
#include "vinea/count/thumbnail.h"
#include "vinea/sfm/correspondences.h"
#include "vinea/track/interpolation.h"
#include "vinea/track/reconstruct_video.h"
#include "vinea/track/track_visits.h"
#include "vinea/track/tracklet_builder.h"

namespace vinea {
namespace {

// The paper runs the detector on every frame. Here the skipped frames get interpolated boxes.
std::vector<TrackBox> InterpolateBetweenKeyframes(const std::vector<TrackBox>& boxes,
                                                  const std::vector<FrameRecord>& frames) {
  std::vector<TrackBox> filled;
  for (size_t i = 0; i < boxes.size(); ++i) {
    const TrackBox& from = boxes[i];
    filled.push_back(from);
    if (i + 1 == boxes.size()) break;
    const TrackBox& to = boxes[i + 1];
    if (std::any_of(frames.begin() + from.frame, frames.begin() + to.frame - 1,
                    [](const FrameRecord& frame) { return frame.is_keyframe; })) {
      continue;
    }
    for (int frame = from.frame + 1; frame < to.frame; ++frame) {
      const double time_s = frames[frame - 1].time_s;
      const double fraction = (time_s - from.time_s) / (to.time_s - from.time_s);
      filled.push_back({frame, time_s,
                        Box(from.box.tl() * (1 - fraction) + to.box.tl() * fraction,
                            from.box.br() * (1 - fraction) + to.box.br() * fraction)});
    }
  }
  return filled;
}

void WarnIfMostAreUnlinked(const std::vector<Track>& tracks,
                           const std::vector<DetectedFrame>& keyframes,
                           std::vector<std::string>& warnings) {
  size_t linked_count = 0;
  size_t detection_count = 0;
  for (const Track& track : tracks) linked_count += track.boxes.size();
  for (const DetectedFrame& frame : keyframes) detection_count += frame.detections.size();
  if (2 * linked_count >= detection_count) return;
  warnings.push_back(fmt::format(
      "This tracker linked only {} of {} boxes into tracks, so the count is probably too low. The "
      "default tracker follows fast and small bunches better.",
      linked_count, detection_count));
}

void AddCountedBunches(const Take& video, std::vector<Track> tracks, TrackingResult& result,
                       const Context& context) {
  // So that ids do not depend on the order of a frame's detections.
  std::ranges::stable_sort(tracks, {}, [](const Track& track) {
    return std::pair(track.boxes.front().frame, track.boxes.front().box.x);
  });
  result.counted.resize(tracks.size());
  const ThumbnailMaker make_thumbnail = MakeThumbnail;
  VisitTracks(
      video, tracks,
      [&](const Frame& frame, size_t index, const TrackBox& box) {
        ObservationRecorder(frame, make_thumbnail)
            .Update({box.box, box.score}, result.counted[index].best_observation);
      },
      context);
  for (size_t index = 0; index < tracks.size(); ++index) {
    Track& track = result.counted[index].track = std::move(tracks[index]);
    track.id = static_cast<int>(index) + 1;
    for (const TrackBox& box : track.boxes) track.score += box.score;
    track.score /= static_cast<float>(track.boxes.size());
    track.boxes = InterpolateBetweenKeyframes(track.boxes, result.frames);
    result.counted[index].crossing_time_s = ComputeCrossingTimeS(track, result.frames);
  }
}

Keyframes FilterDetectionsByScore(double min_score, Keyframes keyframes) {
  keyframes.detector = [min_score, detector = std::move(keyframes.detector)](const Frame& frame) {
    std::vector<Detection> detections = detector(frame);
    std::erase_if(detections,
                  [&](const Detection& detection) { return detection.score < min_score; });
    return detections;
  };
  return keyframes;
}

}  // namespace

TrackingResult SfmTracker::TrackVideo(const Take& video, const Keyframes& keyframes,
                                      const Context& context) const {
  auto [result, detected_frames, reconstruction] = ReconstructVideo(
      video, FilterDetectionsByScore(min_score_, keyframes), colmap_directory_, context);
  std::vector<Track> tracks = TrackBySharedPoints(
      detected_frames, ExtractCorrespondences(std::exchange(reconstruction, {})));
  WarnIfMostAreUnlinked(tracks, detected_frames, result.warnings);
  AddCountedBunches(video, std::move(tracks), result, context);
  return std::move(result);
}

TrackingResult DeepSortTracker::TrackVideo(const Take& video, const Keyframes& keyframes,
                                           const Context& context) const {
  const Model model = LoadEmbedding(embedding_path_);
  const Embedder embedder(model);
  DeepSort tracker({.max_cosine_distance = 1 - model.score_threshold});
  std::vector<DetectedFrame> detected_frames;
  const auto add_frame = [&](const AnalyzedFrame& analyzed) {
    if (analyzed.is_shot_boundary) tracker.FinalizeAllTracks();
    if (!analyzed.detections) return;
    const DetectedFrame& frame = detected_frames.emplace_back(MakeDetectedFrame(analyzed));
    tracker.AddFrame(frame, embedder.Embed(*analyzed.frame.image, frame.detections));
  };
  TrackingResult result =
      FrameAnalyzer(FilterDetectionsByScore(min_score_, keyframes), {}, add_frame)
          .AnalyzeVideo(video, context);
  std::vector<Track> tracks = std::move(tracker).Finish();
  WarnIfMostAreUnlinked(tracks, detected_frames, result.warnings);
  AddCountedBunches(video, std::move(tracks), result, context);
  return result;
}

CountOptions SelectTracker(TrackerKind kind, CountOptions options,
                           const std::optional<std::filesystem::path>& embedding) {
  constexpr double kSfmDetectHz = 10;
  // DeepSORT loses a box that moves by half its width at a step.
  constexpr double kDeepSortDetectHz = 30;
  if (embedding && kind != TrackerKind::kDeepSort) {
    throw OptionError("embedding is read only by --tracker deepsort. Add that, or leave it out.");
  }
  if (kind == TrackerKind::kSfm) {
    options.detect_hz = options.detect_hz.value_or(kSfmDetectHz);
    options.make_tracker = [colmap = options.colmap.value_or("")](double min_score) {
      return std::make_unique<SfmTracker>(min_score, colmap);
    };
  } else if (kind == TrackerKind::kDeepSort) {
    if (options.colmap) {
      throw OptionError("colmap has no effect on the deepsort tracker. Leave out one of them.");
    }
    options.detect_hz = options.detect_hz.value_or(kDeepSortDetectHz);
    options.make_tracker = [path = embedding.value_or("")](double min_score) {
      return std::make_unique<DeepSortTracker>(min_score, path);
    };
  }
  return options;
}

}  // namespace vinea
