#include "vinea/count/count_video.h"

#include <fmt/format.h>

#include <utility>

#include "vinea/core/error.h"
#include "vinea/count/metric_scale.h"
#include "vinea/count/thumbnail.h"
#include "vinea/media/video_hash.h"
#include "vinea/track/capture_quality.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/flow_tracker.h"
#include "vinea/track/online_tracker.h"

namespace vinea {
namespace {

bool UsesFlowTracker(const CountOptions& options) {
  return !options.make_tracker && !options.causal;
}

std::unique_ptr<Tracker> MakeTracker(const DetectionSource& source, const CountOptions& options) {
  // Every row of a file is a detection.
  const bool has_estimated_threshold = source.file && !options.min_score;
  if (options.make_tracker) {
    return options.make_tracker(has_estimated_threshold ? 0 : source.score_threshold);
  }
  TrackerOptions tracker{.score_threshold = source.score_threshold,
                         .count_background_rows = options.rows_behind,
                         .colmap_directory = options.colmap.value_or("")};
  if (options.make_thumbnails) tracker.make_thumbnail = MakeThumbnail;
  if (source.file) tracker.tracklets.min_score_ratio = 0;
  if (!options.causal) return std::make_unique<FlowTracker>(tracker);
  // The source's estimate comes from all frames, and so is not causal.
  return std::make_unique<OnlineVideoTracker>(OnlineTrackerOptions{
      .tracker = tracker, .estimate_score_threshold = has_estimated_threshold});
}

// The last frame lasts as long as the mean one.
double ComputeDurationS(const std::vector<FrameRecord>& frames) {
  const auto frame_count = static_cast<double>(frames.size());
  return frames.back().time_s * frame_count / (frame_count - 1);
}

void CheckVideoLength(const Take& video, const TrackingResult& tracked,
                      const CountOptions& options) {
  if (tracked.pass.decoded_frame_count < 2) {
    throw InputError(
        "{}: has only one frame, which cannot be tracked. To find the bunches in a single "
        "image, use `vinea detect`.",
        video.ToString());
  }
  const double duration_s = ComputeDurationS(tracked.frames);
  if (options.start_s && *options.start_s >= duration_s) {
    throw InputError("{}: lasts {:.1f} s, so the stretch cannot start at {} s.", video.ToString(),
                     duration_s, *options.start_s);
  }
}

// Drops the bunches outside the stretch, and renumbers the rest.
void SelectStretch(TrackingResult& tracked, const CountOptions& options) {
  int id = 0;
  for (auto* bunches : {&tracked.counted, &tracked.background, &tracked.rejected}) {
    std::erase_if(*bunches, [&](const TrackedBunch& bunch) {
      return (options.start_s && bunch.crossing_time_s < *options.start_s) ||
             (options.end_s && bunch.crossing_time_s >= *options.end_s);
    });
    for (TrackedBunch& bunch : *bunches) bunch.track.id = ++id;
  }
}

std::vector<double> GetUncountedProbabilities(const TrackingResult& tracked) {
  std::vector<double> probabilities;
  for (const auto* bunches : {&tracked.background, &tracked.rejected}) {
    for (const TrackedBunch& bunch : *bunches) probabilities.push_back(bunch.probability);
  }
  return probabilities;
}

// `tracks` are those of `tracked.counted`.
std::vector<std::string> CollectWarnings(const TrackingResult& tracked,
                                         std::span<const Track> tracks,
                                         const DetectionSource& source,
                                         const CountOptions& options) {
  // An end that is read off a player's clock may be rounded up.
  constexpr double kEndToleranceS = 1;
  std::vector<std::string> warnings = tracked.warnings;
  warnings.append_range(tracked.pass.capture_warnings);
  const double duration_s = ComputeDurationS(tracked.frames);
  if (options.end_s && *options.end_s > duration_s + kEndToleranceS) {
    warnings.push_back(fmt::format("The stretch ends at {} s, but the video lasts only {:.1f} s.",
                                   *options.end_s, duration_s));
  }
  std::optional<std::string> size_warning = GetDistanceWarning(tracks, tracked.frames);
  if (!size_warning && !source.file) size_warning = GetSmallFruitWarning(tracks, tracked.frames);
  if (size_warning) warnings.push_back(*size_warning);
  // No other tracker needs poses to exclude the background rows.
  if (UsesFlowTracker(options) && !options.rows_behind) {
    if (const auto warning = GetMissingPoseWarning(tracked.counted)) warnings.push_back(*warning);
  }
  if (source.file) CheckBoxesAgainstVideo(*source.file, tracked.frames, warnings);
  return warnings;
}

}  // namespace

CountResult CountVideo(const Take& video, const DetectionSource& source,
                       const CountOptions& options, const Context& context) {
  options.Check();
  std::optional<AsyncVideoHash> hash;
  if (options.video_hash.empty()) hash.emplace(video);
  const auto get_hash = [&] { return hash ? hash->Get() : options.video_hash; };
  const std::string name = GetVideoName(video);
  if (!options.manual_edits.empty()) RequireEditForVideo(options.manual_edits, get_hash(), name);

  PreviewSampler previews;
  Keyframes keyframes = source.make_keyframes(video, options);
  if (options.make_thumbnails) keyframes = previews.Attach(std::move(keyframes));
  TrackingResult tracked = MakeTracker(source, options)->TrackVideo(video, keyframes, context);
  CheckVideoLength(video, tracked, options);
  std::vector<PreviewFrame> preview_frames = previews.SelectFrames(tracked);
  SelectStretch(tracked, options);

  CountResult result{.video = name,
                     .detector = source.name,
                     .classes = source.classes,
                     .score_threshold = source.score_threshold,
                     .start_s = options.start_s,
                     .end_s = options.end_s,
                     .length_m = options.length_m,
                     .last_frame = static_cast<int>(tracked.frames.size()),
                     .decoded_frame_count = tracked.pass.decoded_frame_count,
                     .duration_s = ComputeDurationS(tracked.frames),
                     .frames_per_second = tracked.pass.frames_per_second,
                     .bunches = MakeBunchRecords(tracked.counted, source.segment_box),
                     .background_bunches = MakeBunchRecords(tracked.background, {}),
                     .preview_frames = std::move(preview_frames),
                     .camera_path = tracked.camera_path,
                     .read_errors = tracked.pass.read_errors};
  result.tracks = ExtractTracks(tracked.counted);
  LabelPreviewFrames(result.tracks, options.start_s, options.end_s, result.preview_frames);
  if (UsesFlowTracker(options)) result.uncounted_probabilities = GetUncountedProbabilities(tracked);
  result.warnings = CollectWarnings(tracked, result.tracks, source, options);
  AddMetricMeasurements(tracked, result);
  result.manual_edit =
      GetManualEdit(options.manual_edits, ComputeResultId(get_hash(), result.tracks), name);
  return result;
}

}  // namespace vinea
