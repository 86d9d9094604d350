#include "vinea/track/flow_tracker.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "vinea/core/allocator.h"
#include "vinea/sfm/reconstructor.h"
#include "vinea/track/cluster.h"
#include "vinea/track/interpolation.h"
#include "vinea/track/row_map.h"
#include "vinea/track/smoother.h"
#include "vinea/track/tracklet_builder.h"
#include "vinea/track/triangulation.h"

namespace vinea {
namespace {

// The expected number of bunches; that many of the most probable clusters count. A threshold on
// each probability would make the count jump with every uncertain cluster.
size_t EstimateCount(const std::vector<Cluster>& clusters, const TrackerOptions& options) {
  double expected_count = 0;
  for (const Cluster& cluster : clusters) {
    expected_count +=
        std::clamp((cluster.GetProbability() - options.min_counted_probability) /
                       (options.certain_probability - options.min_counted_probability),
                   0.0, 1.0);
  }
  return static_cast<size_t>(std::lround(expected_count));
}

TrackedBunch MakeBunch(const Cluster& cluster, const TrackingData& data, const RowMapper& mapper,
                       const TrackerOptions& options) {
  TrackedBunch bunch{
      .track = {.category = data.tracklets[cluster.members.front()].category,
                .score = static_cast<float>(cluster.mean_score),
                .boxes = InterpolateBoxes(cluster, data.frames, data.result.frames, options)},
      .probability = cluster.GetProbability(),
      .landmark = cluster.landmark,
      .has_pose = std::ranges::any_of(cluster.states, [&](const Cluster::State& entry) {
        return data.frames[entry.index].camera.has_value();
      })};
  mapper.MapLandmark(cluster, bunch);
  bunch.crossing_time_s = ComputeCrossingTimeS(bunch.track, data.result.frames);
  const auto get_quality = [&](int i) { return data.tracklets[i].best_observation.quality; };
  bunch.best_observation =
      data.tracklets[std::ranges::max(cluster.members, {}, get_quality)].best_observation;
  return bunch;
}

}  // namespace

TrackingData CollectTrackingData(const Take& video, const Keyframes& keyframes,
                                 const TrackerOptions& options, const Context& context,
                                 const std::function<void(const Frame&)>& on_frame) {
  TrackletBuilder builder;
  LoopDetector loop_detector;
  Reconstructor reconstructor({.colmap = options.colmap_directory});
  const auto add_frame = [&](const AnalyzedFrame& frame) {
    if (!frame.pyramid) return;
    if (!options.has_exact_boxes) {
      loop_detector.AddFrame(builder.frames.GetEndIndex(), frame.record.time_s, frame.record.offset,
                             *frame.pyramid, frame.is_shot_boundary);
      reconstructor.Add(frame.frame, *frame.pyramid, frame.flow, frame.is_shot_boundary);
    }
    builder.AddFrame(frame, options);
  };
  // Manual annotations and COLMAP's cameras refer to every frame, uncropped.
  FrameAnalyzerOptions analyzer_options{options.keyframes, true, true, on_frame};
  if (options.has_exact_boxes || !options.colmap_directory.empty()) {
    analyzer_options.keyframes.flow_spacing = 0;
    analyzer_options.crop_black_bars = false;
  }
  TrackingResult result =
      FrameAnalyzer(keyframes, analyzer_options, add_frame).AnalyzeVideo(video, context);
  builder.EndShot(options);

  const Reconstruction reconstruction = std::move(reconstructor).Finish();
  for (size_t i = 0; i < reconstruction.posed_frames.size(); ++i) {
    builder.frames.frames[i].camera = reconstruction.posed_frames[i];
  }
  LoopClosures loops = std::move(loop_detector).Finish(context);
  result.warnings.append_range(loops.warnings);
  TrimHeap();
  return {std::move(result), std::move(builder.frames), std::move(builder.finished),
          std::move(loops.closures)};
}

std::vector<const Tracklet*> RefineTracklets(TrackingData& data, const TrackerOptions& options) {
  std::vector<const Tracklet*> tracklets;
  for (Tracklet& tracklet : data.tracklets) {
    SmoothTracklet(tracklet, data.frames, options);
    tracklet.landmark = TriangulateTracklet(tracklet, data.frames, options);
    tracklets.push_back(&tracklet);
  }
  return tracklets;
}

TrackingResult AssociateTracklets(TrackingData data, const TrackerOptions& options) {
  const std::vector<Cluster> clusters =
      ClusterTracklets(RefineTracklets(data, options), data.frames, data.loop_closures, options);
  std::vector<const Cluster*> ranked(clusters.size());
  std::ranges::transform(clusters, ranked.begin(), [](const Cluster& one) { return &one; });
  std::ranges::stable_sort(ranked, std::greater(), &Cluster::GetProbability);
  const auto count = static_cast<ptrdiff_t>(EstimateCount(clusters, options));

  TrackingResult& result = data.result;
  const RowMapper mapper(data.frames, {ranked.begin(), ranked.begin() + count}, options);
  mapper.MapCameraPath(result);
  for (ptrdiff_t rank = 0; rank < std::ssize(ranked); ++rank) {
    const Cluster& cluster = *ranked[rank];
    TrackedBunch bunch = MakeBunch(cluster, data, mapper, options);
    if (rank < count) {
      result.counted.push_back(std::move(bunch));
    } else if (cluster.existence_probability > std::max(0.5, cluster.row_probability)) {
      result.background.push_back(std::move(bunch));
    } else {
      bunch.best_observation.read_thumbnail = nullptr;
      bunch.track.boxes = std::vector{bunch.track.boxes.front()};
      result.rejected.push_back(std::move(bunch));
    }
  }
  int id = 0;
  for (auto* bunches : {&result.counted, &result.background, &result.rejected}) {
    std::ranges::stable_sort(*bunches, {}, [](const TrackedBunch& bunch) {
      return std::pair(bunch.track.boxes.front().frame, bunch.track.boxes.front().box.x);
    });
    for (TrackedBunch& bunch : *bunches) bunch.track.id = ++id;
  }
  return std::move(result);
}

}  // namespace vinea
