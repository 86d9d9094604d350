#include "vinea/track/tracklet_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vinea/core/assignment.h"
#include "vinea/core/size.h"
#include "vinea/track/box_overlap.h"
#include "vinea/track/cluster.h"

namespace vinea {
namespace {

// Bounds the memory where a rule selects frames during a pause, or none for a long time.
constexpr size_t kMaxReverseFlowCount = 300;

// Moves the edges of `propagated` towards `detected` by `gain`. A truncated edge is only a bound,
// and one that was truncated in `last_detected` may have come into view since.
Box CorrectBox(const Box& propagated, const Box& last_detected, const Box& detected, double gain,
               cv::Size frame_size) {
  BoxEdges edges = GetEdges(propagated);
  const BoxEdges targets = GetEdges(detected);
  for (size_t side = 0; side < edges.size(); ++side) {
    const bool is_truncated = IsTruncated(detected, side, frame_size);
    if (GetOutwardOffset(targets[side], edges[side], side) > 0 &&
        (is_truncated || IsTruncated(last_detected, side, frame_size))) {
      edges[side] = targets[side];
    } else if (!is_truncated) {
      edges[side] += gain * (targets[side] - edges[side]);
    }
  }
  return MakeBox(edges);
}

// The mean of the IoUs before and after the truncated edges are extended to the detection.
double ComputeMatchIou(const ActiveTracklet& active, const Box& detected, cv::Size frame_size) {
  const Box propagated = ClipBox(active.propagator.GetBox(), frame_size);
  const double iou = ComputeIou(propagated, detected);
  if (iou == 0) return 0;
  const Box last_detected = active.tracklet[active.tracklet.hits.back()].box;
  return (iou +
          ComputeIou(CorrectBox(propagated, last_detected, detected, 0, frame_size), detected)) /
         2;
}

// Soft-NMS leaves lower-scoring duplicates, which would feed a second tracklet.
bool IsDuplicate(const Detection& detection, const std::vector<Detection>& detections,
                 const TrackletOptions& options) {
  return std::ranges::any_of(detections, [&](const Detection& other) {
    return detection.score < options.duplicate_score_ratio * other.score &&
           detection.category == other.category &&
           ComputeIntersectionOverMin(detection.box, other.box) > options.duplicate_containment;
  });
}

}  // namespace

void ObservationRecorder::Update(const Detection& detection, BestObservation& best) {
  constexpr double kMaxSourceSidePx = 1280;
  // Each replacement encodes a JPEG.
  constexpr double kMinImprovement = 1.15;
  const cv::Size size = frame_.image->GetSize();
  const double quality = detection.score * std::pow(detection.box.area() / size.area(), 0.25) /
                         std::exp2(CountTruncatedEdges(detection.box, size));
  if (best.frame_number != 0 && quality <= kMinImprovement * best.quality) return;
  best = {nullptr, frame_.number, frame_.time_s, detection.box.size(), quality};
  if (!make_thumbnail_) return;
  if (bgr_.empty()) bgr_ = frame_.image->GetBgr(LimitLongerSide(size, kMaxSourceSidePx));
  const double scale = static_cast<double>(bgr_.cols) / size.width;
  best.read_thumbnail = [jpeg = make_thumbnail_(bgr_, ScaleBox(detection.box, scale, scale))] {
    return jpeg;
  };
}

void TrackletBuilder::AddFrame(const AnalyzedFrame& frame, const TrackerOptions& options) {
  const int index = frames.GetEndIndex();
  const cv::Size size = frame.record.size;
  const double reach = options.tracklets.extrapolation_travel;
  if (frame.is_shot_boundary) {
    EndShot(options);
  } else if (index > 0) {
    reverse_flows_.push_front(frame.flow.ComputeReverseFlow());
  }
  frames.frames.push_back(
      {frame.frame.number, size, frame.record.travel, frame.record.is_keyframe});
  // A new tracklet is propagated back at least to the previous keyframe.
  while (!reverse_flows_.empty()) {
    const int oldest = index - static_cast<int>(reverse_flows_.size());
    if (reverse_flows_.size() <= kMaxReverseFlowCount && oldest >= frames.first_index &&
        (oldest >= last_keyframe_index_ || frames.GetTravelBetween(oldest, index) <= reach)) {
      break;
    }
    reverse_flows_.pop_back();
  }

  for (auto& [tracklet, propagator, is_missed] : active) {
    const PropagationResult result = propagator.Propagate(frame.flow);
    tracklet.states.push_back(
        {.motion = result.transform, .box = propagator.GetBox(), .is_visible = result.visible});
  }

  if (frame.detections) {
    std::vector<Detection> high_score;
    std::vector<Detection> low_score;
    for (Detection detection : *frame.detections) {
      detection.box = ClipBox(detection.box, size);
      if (detection.box.empty() || detection.score < options.GetMinDetectionScore()) continue;
      if (options.has_exact_boxes ||
          !IsDuplicate(detection, *frame.detections, options.tracklets)) {
        (detection.score >= options.score_threshold ? high_score : low_score).push_back(detection);
      }
    }
    ObservationRecorder recorder(frame.frame, options.make_thumbnail);
    MatchDetections(high_score, options.tracklets.min_iou, recorder, options);
    MatchDetections(low_score, options.tracklets.min_low_score_iou, recorder, options);
    high_score.append_range(low_score);
    for (const Detection& detection : high_score) {
      recorder.Update(detection,
                      active.emplace_back(StartTracklet(detection)).tracklet.best_observation);
    }
    for (ActiveTracklet& one : active) one.is_missed = one.tracklet.hits.back() != index;
    last_keyframe_index_ = index;
  }

  for (auto& [tracklet, propagator, is_missed] : active) {
    const bool is_timed_out = frames.GetTravelBetween(tracklet.hits.back(), index) > reach &&
                              (is_missed || ClipBox(propagator.GetBox(), size).empty());
    if (is_timed_out || (is_missed && options.has_exact_boxes)) {
      FinalizeTracklet(std::exchange(tracklet, {}), options);
    }
  }
  std::erase_if(active, [](const ActiveTracklet& one) { return one.tracklet.hits.empty(); });
}

void TrackletBuilder::MatchDetections(std::vector<Detection>& detections, double min_iou,
                                      ObservationRecorder& recorder,
                                      const TrackerOptions& options) {
  if (active.empty() || detections.empty()) return;
  const int index = frames.GetEndIndex() - 1;
  const cv::Size size = frames[index].size;
  cv::Mat1d gains(static_cast<int>(active.size()), static_cast<int>(detections.size()), 0.0);
  for (int row = 0; row < gains.rows; ++row) {
    const Tracklet& tracklet = active[row].tracklet;
    const double gap = frames.GetTravelBetween(tracklet.hits.back(), index);
    if (tracklet.hits.back() == index ||
        (active[row].is_missed && gap > options.tracklets.max_gap_travel)) {
      continue;
    }
    // A tracklet with many hits has priority over one that a false positive started.
    const double priority = 2 - 1 / static_cast<double>(tracklet.hits.size());
    for (int column = 0; column < gains.cols; ++column) {
      if (detections[column].category != tracklet.category) continue;
      const double iou = ComputeMatchIou(active[row], detections[column].box, size);
      // Squared, so that one good match outweighs two poor ones.
      if (iou >= min_iou) gains(row, column) = priority * iou * iou;
    }
  }
  for (const auto& [row, column] : SolveLinearAssignment(gains)) {
    auto& [tracklet, propagator, is_missed] = active[row];
    const Detection detection = std::exchange(detections[column], {});
    const double gain = options.has_exact_boxes ? 1 : options.tracklets.correction_gain;
    propagator.Correct(CorrectBox(propagator.GetBox(), tracklet[tracklet.hits.back()].box,
                                  detection.box, gain, size));
    TrackletState& state = tracklet.states.back();
    state.box = detection.box;
    state.score = detection.score;
    state.is_detected = true;
    tracklet.hits.push_back(index);
    recorder.Update(detection, tracklet.best_observation);
  }
  std::erase_if(detections, [](const Detection& detection) { return detection.box.empty(); });
}

ActiveTracklet TrackletBuilder::StartTracklet(const Detection& detection) const {
  const int index = frames.GetEndIndex() - 1;
  std::vector<TrackletState> states = {
      {.box = detection.box, .score = detection.score, .is_detected = true, .is_visible = true}};
  BoxPropagator backward(detection.box);
  for (const SparseFlow& flow : reverse_flows_) {
    const PropagationResult result = backward.Propagate(flow);
    states.back().motion = result.transform.ComputeInverse();
    states.push_back({.box = backward.GetBox(), .is_visible = result.visible});
    if (ClipBox(backward.GetBox(), frames[index].size).empty()) break;
  }
  std::ranges::reverse(states);
  return {{.category = detection.category,
           .first_index = index + 1 - static_cast<int>(states.size()),
           .states = std::move(states),
           .hits = {index}},
          BoxPropagator(detection.box)};
}

void TrackletBuilder::FinalizeTracklet(Tracklet tracklet, const TrackerOptions& options) {
  float max_score = 0;
  double view_count = 0;
  for (int index = tracklet.first_index; index < tracklet.GetEndIndex(); ++index) {
    max_score = std::max(max_score, tracklet[index].score);
    if (IsView(tracklet[index], tracklet[index].box, frames[index], options)) ++view_count;
  }
  const auto hit_count = static_cast<double>(tracklet.hits.size());
  const ExistenceFeatures features(std::log(max_score / options.score_threshold), 0,
                                   std::log(hit_count / view_count));
  if (options.weights.existence.dot(features) < options.tracklets.min_log_odds &&
      !options.has_exact_boxes)
    return;
  while (tracklet.GetEndIndex() - 2 > tracklet.hits.back() &&
         ClipBox(tracklet.states.end()[-2].box, frames[tracklet.hits.back()].size).empty()) {
    tracklet.states.pop_back();
  }
  tracklet.states.shrink_to_fit();
  auto& read_thumbnail = tracklet.best_observation.read_thumbnail;
  if (read_thumbnail) read_thumbnail = thumbnail_store_.Store(read_thumbnail());
  finished.push_back(std::move(tracklet));
}

void TrackletBuilder::EndShot(const TrackerOptions& options) {
  for (ActiveTracklet& one : active) FinalizeTracklet(std::move(one.tracklet), options);
  active.clear();
  reverse_flows_.clear();
}

}  // namespace vinea
