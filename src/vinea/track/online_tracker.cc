#include "vinea/track/online_tracker.h"

#include <algorithm>
#include <functional>
#include <set>

#include "vinea/core/error.h"
#include "vinea/core/option_check.h"
#include "vinea/sfm/reconstructor.h"
#include "vinea/track/box_overlap.h"
#include "vinea/track/cluster.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/interpolation.h"
#include "vinea/track/smoother.h"
#include "vinea/track/tracklet_builder.h"
#include "vinea/track/triangulation.h"

namespace vinea {
namespace {

// Bounds the window where a rule selects frames during a pause.
constexpr size_t kMaxFrameCount = 400;

// Removes the states before `index`, which may leave the tracklet without hits.
void TrimTracklet(Tracklet& tracklet, int index) {
  const auto count =
      std::clamp<ptrdiff_t>(index - tracklet.first_index, 0, std::ssize(tracklet.states));
  tracklet.states.erase(tracklet.states.begin(), tracklet.states.begin() + count);
  tracklet.first_index += static_cast<int>(count);
  tracklet.hits.erase(tracklet.hits.begin(), std::ranges::lower_bound(tracklet.hits, index));
}

}  // namespace

class OnlineTracker::State {
 public:
  explicit State(OnlineTrackerOptions options) : options_(std::move(options)) {
    options_.tracker.make_thumbnail = nullptr;
    ReconstructOptions reconstruct_options{.keep_trajectory = false};
    if (const auto& camera = options_.intrinsics) {
      reconstruct_options.focal_prior =
          camera->focal_px / std::max(camera->size.width, camera->size.height);
    }
    reconstructor_ = Reconstructor(reconstruct_options);
  }

  std::vector<OnlineBunch> AddFrame(const AnalyzedFrame& frame, const std::optional<Pose>& pose) {
    if (pose && !options_.intrinsics) throw InputError("a pose needs the camera's intrinsics");
    if (pose) camera_ = PosedFrame{.camera = *options_.intrinsics, .pose = *pose};
    if (frame.pyramid) {
      if (!pose) {
        reconstructor_.Add(frame.frame, *frame.pyramid, frame.flow, frame.is_shot_boundary);
        camera_ = reconstructor_.GetLatestFrame();
      }
      AddFlowFrame(frame);
    }
    return UpdateBunches(frame);
  }

  [[nodiscard]] int GetCount() const { return count_; }
  [[nodiscard]] size_t GetTrackletCount() const {
    return builder_.active.size() + builder_.finished.size();
  }

 private:
  void AddFlowFrame(AnalyzedFrame frame) {
    if (frame.is_shot_boundary) shot_start_travel_ = frame.record.travel;
    flow_frame_offset_ = frame.record.offset;
    if (auto& detections = frame.detections) {
      std::ranges::stable_sort(*detections, std::greater(), &Detection::score);
      detections->resize(std::min(detections->size(), options_.max_tracklet_count));
      for (const Detection& detection : *detections) threshold_estimator_.AddScore(detection.score);
      if (options_.estimate_score_threshold) {
        options_.tracker.score_threshold = threshold_estimator_.GetThreshold();
      }
    }
    builder_.AddFrame(frame, options_.tracker);
    builder_.frames.frames.back().camera = camera_;
    TrimWindow();

    // The finished tracklets were refined for the last time on the frame before their end.
    tracklets_.clear();
    for (ActiveTracklet& active : builder_.active) tracklets_.push_back(&active.tracklet);
    for (Tracklet& tracklet : builder_.finished) tracklets_.push_back(&tracklet);
    for (Tracklet* tracklet : tracklets_) {
      if (tracklet->GetEndIndex() < builder_.frames.GetEndIndex()) continue;
      SmoothTracklet(*tracklet, builder_.frames, options_.tracker);
      tracklet->landmark = TriangulateTracklet(*tracklet, builder_.frames, options_.tracker);
    }
    clusters_ = ClusterTracklets(tracklets_, builder_.frames, {}, options_.tracker);
    std::ranges::stable_sort(clusters_, std::greater(), &Cluster::GetProbability);
  }

  void TrimWindow() {
    FlowFrames& frames = builder_.frames;
    const double min_travel =
        frames.frames.back().travel - options_.tracker.landmarks.window_travel;
    for (; frames.frames.size() > kMaxFrameCount || frames.frames.front().travel < min_travel;
         ++frames.first_index) {
      frames.frames.pop_front();
    }
    const auto trim = [&](auto& items, size_t max_count, auto get_tracklet) {
      for (auto& item : items) TrimTracklet(get_tracklet(item), frames.first_index);
      std::erase_if(items, [&](auto& item) { return get_tracklet(item).hits.empty(); });
      if (items.size() <= max_count) return;
      std::ranges::stable_sort(items, std::greater(), [&](auto& item) {
        return std::pair(get_tracklet(item).hits.back(), get_tracklet(item).hits.size());
      });
      items.erase(items.begin() + static_cast<ptrdiff_t>(max_count), items.end());
    };
    trim(builder_.active, options_.max_tracklet_count, std::mem_fn(&ActiveTracklet::tracklet));
    trim(builder_.finished, options_.max_tracklet_count - builder_.active.size(), std::identity());
  }

  [[nodiscard]] bool IsInFirstView(const Tracklet& tracklet) const {
    return builder_.frames[tracklet.hits.front()].travel - shot_start_travel_ <
           options_.tracker.keyframes.flow_spacing;
  }

  [[nodiscard]] bool IsPastLag(const Tracklet& tracklet, const AnalyzedFrame& frame) const {
    const FlowFrame& first = builder_.frames[tracklet.hits.front()];
    return first.number < frame.frame.number &&
           (frame.record.travel - first.travel >= options_.lag_travel || IsInFirstView(tracklet));
  }

  // Returns nullopt if the cluster does not show in `frame`.
  [[nodiscard]] std::optional<OnlineBunch> MakeBunch(const Cluster& cluster,
                                                     const AnalyzedFrame& frame) const {
    const FlowFrames& frames = builder_.frames;
    const auto& [index, state] = cluster.states.back();
    if (index + 1 != frames.GetEndIndex()) return std::nullopt;
    const auto last_hit = std::ranges::find_last_if(
        cluster.states, [](const Cluster::State& entry) { return entry.state->is_detected; });
    const bool is_missed = std::ranges::any_of(last_hit.next(), [&](const Cluster::State& entry) {
      return IsView(entry, frames, options_.tracker);
    });
    const bool is_coasting =
        state->is_visible && frames.GetTravelBetween(last_hit.front().index, index) <=
                                 options_.tracker.keyframes.detection_spacing;
    const cv::Size size = frame.record.size;
    const cv::Point2d shift = frame.record.offset - flow_frame_offset_;
    const Box box =
        Box(state->smoothed_box) + cv::Point2d(shift.x * size.width, shift.y * size.height);
    if ((is_missed && !is_coasting) ||
        ComputeFractionInFrame(box, size) < options_.tracker.min_output_fraction) {
      return std::nullopt;
    }
    OnlineBunch bunch{.category = tracklets_[cluster.members.front()]->category,
                      .box = ClipBox(box, size),
                      .probability = cluster.GetProbability(),
                      .mean_score = static_cast<float>(cluster.mean_score),
                      .detection_score = frame.detections ? state->score : 0};
    const std::optional<BunchLandmark>& landmark = cluster.landmark;
    if (landmark && camera_ && camera_->submap_index == landmark->submap_index) {
      const Pose& pose = camera_->pose;
      bunch.position = {pose.TransformToCamera(landmark->position),
                        pose.rotation * landmark->covariance * pose.rotation.t(), landmark->size};
    }
    return bunch;
  }

  // Counts the clusters that have become probable. A tracklet's id is final after the lag.
  std::vector<OnlineBunch> UpdateBunches(const AnalyzedFrame& frame) {
    std::vector<OnlineBunch> bunches;
    std::set<int> used_ids;
    for (const Cluster& cluster : clusters_) {
      std::optional<OnlineBunch> bunch = MakeBunch(cluster, frame);
      if (!bunch) continue;
      std::vector<Tracklet*> settled;
      for (const int member : cluster.members) {
        Tracklet& tracklet = *tracklets_[member];
        if (IsPastLag(tracklet, frame)) settled.push_back(&tracklet);
        if (tracklet.bunch_id != 0 && (bunch->id == 0 || tracklet.bunch_id < bunch->id)) {
          bunch->id = tracklet.bunch_id;
        }
      }
      // A static camera gets no other view. A moving one tests each cluster many times.
      const bool is_static =
          frame.record.travel - shot_start_travel_ < options_.tracker.keyframes.flow_spacing;
      const double min_probability = is_static ? 0.5 : options_.min_probability;
      if (bunch->id == 0 && !settled.empty() && bunch->probability >= min_probability)
        bunch->id = ++count_;
      for (Tracklet* tracklet : settled) tracklet->bunch_id = bunch->id;
      if (bunch->id == 0 || used_ids.insert(bunch->id).second) bunches.push_back(*bunch);
    }
    std::ranges::stable_sort(
        bunches, {}, [](const OnlineBunch& bunch) { return std::pair(bunch.id == 0, bunch.id); });
    return bunches;
  }

  OnlineTrackerOptions options_;
  ScoreThresholdEstimator threshold_estimator_;
  Reconstructor reconstructor_;
  std::optional<PosedFrame> camera_;
  TrackletBuilder builder_;
  // Of the last flow frame. They point into `builder_`.
  std::vector<Tracklet*> tracklets_;
  std::vector<Cluster> clusters_;
  cv::Point2d flow_frame_offset_;
  double shot_start_travel_ = 0;
  int count_ = 0;
};

OnlineTracker::OnlineTracker(OnlineTrackerOptions options) {
  CheckRange("lag_travel", options.lag_travel, 0);
  CheckRange("max_tracklet_count", options.max_tracklet_count, 1);
  state_ = std::make_unique<State>(std::move(options));
}

OnlineTracker::~OnlineTracker() = default;

std::vector<OnlineBunch> OnlineTracker::AddFrame(const AnalyzedFrame& frame,
                                                 const std::optional<Pose>& pose) {
  return state_->AddFrame(frame, pose);
}

int OnlineTracker::GetCount() const { return state_->GetCount(); }

size_t OnlineTracker::GetTrackletCount() const { return state_->GetTrackletCount(); }

TrackingResult OnlineVideoTracker::TrackVideo(const Take& video, const Keyframes& keyframes,
                                              const Context& context) const {
  OnlineTracker tracker(options_);
  std::vector<TrackedBunch> counted;
  const auto add_frame = [&](const AnalyzedFrame& analyzed) {
    const Frame& frame = analyzed.frame;
    ObservationRecorder recorder(frame, options_.tracker.make_thumbnail);
    for (const OnlineBunch& bunch : tracker.AddFrame(analyzed)) {
      if (bunch.id == 0) break;
      if (bunch.id > std::ssize(counted)) {
        counted.push_back({.track = {bunch.id, bunch.category, bunch.mean_score}});
      }
      TrackedBunch& tracked = counted[bunch.id - 1];
      tracked.probability = bunch.probability;
      tracked.track.boxes.push_back({frame.number, frame.time_s, bunch.box, bunch.detection_score});
      recorder.Update({bunch.box, bunch.detection_score}, tracked.best_observation);
    }
  };
  TrackingResult result = FrameAnalyzer(keyframes, {options_.tracker.keyframes}, add_frame)
                              .AnalyzeVideo(video, context);
  for (TrackedBunch& bunch : counted) {
    bunch.crossing_time_s = ComputeCrossingTimeS(bunch.track, result.frames);
  }
  result.counted = std::move(counted);
  return result;
}

}  // namespace vinea
