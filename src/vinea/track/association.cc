#include "vinea/track/association.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <opencv2/core.hpp>
#include <utility>

#include "vinea/track/box_overlap.h"

namespace vinea {
namespace {

constexpr size_t kMaxSampleCount = 8;

// Boxes that are further apart get no edge. Near misses do, so that they can outweigh a chance hit.
bool AreNear(const Box& a, const Box& b) {
  return ComputeIntersectionArea(MakeCenteredBox(GetCenter(a), a.size() * 2.0),
                                 MakeCenteredBox(GetCenter(b), b.size() * 2.0)) > 0;
}

// Accumulates how well the boxes that one cue transfers agree with the observed ones.
struct Cue {
  double confidence = 0;
  double weight_sum = 0;
  double overlap_sum = 0;
  bool is_near = false;

  void Add(const Box& transferred, const Box& observed, double weight) {
    confidence = std::max(confidence, weight);
    weight_sum += weight;
    overlap_sum += weight * ComputeOchiaiCoefficient(transferred, observed);
    is_near = is_near || AreNear(transferred, observed);
  }
  [[nodiscard]] double GetMeanOverlap() const {
    return weight_sum > 0 ? overlap_sum / weight_sum : 0;
  }
};

// Falls from 1 at a detection, as the propagated box drifts.
double ComputeFlowConfidence(const Tracklet& tracklet, int index, const FlowFrames& frames,
                             const TrackerOptions& options) {
  return std::exp(-frames.GetTravelBetween(index, tracklet.FindNearestHit(index)) /
                  options.tracklets.max_gap_travel);
}

double ComputeDriftVariance(const Tracklet& tracklet, int index, const FlowFrames& frames,
                            const TrackerOptions& options) {
  return std::pow(options.landmarks.drift_rate * tracklet.landmark->depth *
                      frames.GetTravelBetween(index, tracklet.FindNearestHit(index)),
                  2);
}

// Transfers `source` into the frames of `target_hits`, by its flow and by its landmark.
void AddTransfers(const Tracklet& source, const Tracklet& target,
                  const std::vector<int>& target_hits, const FlowFrames& frames,
                  const TrackerOptions& options, Cue& flow, Cue& reprojection) {
  for (const int index : target_hits) {
    const FlowFrame& frame = frames[index];
    const Box observed = ClipBox(target[index].smoothed_box, frame.size);
    if (source.Contains(index)) {
      flow.Add(ClipBox(source[index].smoothed_box, frame.size), observed,
               ComputeFlowConfidence(source, index, frames, options));
    }
    if (!source.landmark || !frame.camera ||
        frame.camera->submap_index != source.landmark->submap_index) {
      continue;
    }
    const BunchLandmark& landmark = *source.landmark;
    const auto& [camera, pose] = std::tie(frame.camera->camera, frame.camera->pose);
    const cv::Vec3d point = pose.TransformToCamera(landmark.position);
    const cv::Vec3d ray = cv::normalize(landmark.position - pose.center);
    const double lateral_variance = cv::trace(landmark.covariance) -
                                    ray.dot(landmark.covariance * ray) +
                                    ComputeDriftVariance(source, index, frames, options);
    const Box projected =
        point[2] > 0
            ? MakeCenteredBox(camera.Project(point), landmark.size * (camera.focal_px / point[2]))
            : Box();
    reprojection.Add(ClipBox(projected, frame.size), observed,
                     1 / (1 + 4 * lateral_variance / landmark.size.area()));
  }
}

double ComputeLandmarkProximity(const Tracklet& a, const Tracklet& b, const FlowFrames& frames,
                                const TrackerOptions& options) {
  if (!a.landmark || !b.landmark || a.landmark->submap_index != b.landmark->submap_index) return 0;
  const cv::Matx33d covariance =
      a.landmark->covariance + b.landmark->covariance +
      ComputeDriftVariance(a, b.FindNearestHit(a.hits.back()), frames, options) *
          cv::Matx33d::eye();
  const cv::Vec3d difference = a.landmark->position - b.landmark->position;
  return std::exp(-std::sqrt(difference.dot(covariance.solve(difference, cv::DECOMP_LU))));
}

bool HasCannotLink(const Tracklet& a, const Tracklet& b, const TrackerOptions& options) {
  std::vector<int> shared_hits;
  std::ranges::set_intersection(a.hits, b.hits, std::back_inserter(shared_hits));
  return static_cast<double>(shared_hits.size()) >
         options.max_co_detection_fraction *
             static_cast<double>(std::min(a.hits.size(), b.hits.size()));
}

using TrackletPair = std::pair<int, int>;

std::map<TrackletPair, Cue> ComputeLoopCues(std::span<const Tracklet* const> tracklets,
                                            const FlowFrames& frames,
                                            std::span<const LoopClosure> loop_closures,
                                            const TrackerOptions& options) {
  std::map<int, std::vector<int>> tracklets_by_index;
  for (const LoopClosure& closure : loop_closures) {
    tracklets_by_index.insert({{closure.query.index, {}}, {closure.match.index, {}}});
  }
  for (int i = 0; i < std::ssize(tracklets); ++i) {
    for (auto entry = tracklets_by_index.lower_bound(tracklets[i]->first_index);
         entry != tracklets_by_index.end() && tracklets[i]->Contains(entry->first); ++entry) {
      entry->second.push_back(i);
    }
  }
  std::map<TrackletPair, Cue> cues;
  for (const LoopClosure& closure : loop_closures) {
    const int query_index = closure.query.index;
    const int match_index = closure.match.index;
    const LoopBoxTransfer transfer(closure);
    for (const int a : tracklets_by_index[query_index]) {
      const auto transferred = transfer.TransferBox((*tracklets[a])[query_index].smoothed_box);
      if (!transferred) continue;
      const double weight = transferred->confidence *
                            ComputeFlowConfidence(*tracklets[a], query_index, frames, options);
      for (const int b : tracklets_by_index[match_index]) {
        const Box observed = transfer.ClipToSharedArea((*tracklets[b])[match_index].smoothed_box);
        if (a == b || observed.empty() || !AreNear(transferred->box, observed)) continue;
        cues[std::minmax(a, b)].Add(
            transferred->box, observed,
            weight * ComputeFlowConfidence(*tracklets[b], match_index, frames, options));
      }
    }
  }
  return cues;
}

}  // namespace

std::vector<AssociationEdge> BuildAssociationGraph(std::span<const Tracklet* const> tracklets,
                                                   const FlowFrames& frames,
                                                   std::span<const LoopClosure> loop_closures,
                                                   const TrackerOptions& options) {
  std::vector<std::vector<int>> sampled_hits;
  for (const Tracklet* tracklet : tracklets) {
    sampled_hits.push_back(SubsampleEvenly(tracklet->hits, kMaxSampleCount));
  }
  std::map<TrackletPair, Cue> loop_cues =
      ComputeLoopCues(tracklets, frames, loop_closures, options);
  std::vector<AssociationEdge> edges;
  const auto add_edge = [&](TrackletPair pair, const Cue& loop, bool is_in_window) {
    const Tracklet& a = *tracklets[pair.first];
    const Tracklet& b = *tracklets[pair.second];
    if (a.category != b.category) return;
    Cue flow;
    Cue reprojection;
    if (is_in_window) {
      AddTransfers(a, b, sampled_hits[pair.second], frames, options, flow, reprojection);
      AddTransfers(b, a, sampled_hits[pair.first], frames, options, flow, reprojection);
    }
    if (!flow.is_near && !reprojection.is_near && !loop.is_near) return;
    const EdgeFeatures features(
        1, flow.confidence, std::sqrt(flow.confidence) * flow.GetMeanOverlap(),
        reprojection.confidence, std::sqrt(reprojection.confidence) * reprojection.GetMeanOverlap(),
        is_in_window ? ComputeLandmarkProximity(a, b, frames, options) : 0, loop.confidence,
        loop.confidence * std::pow(loop.GetMeanOverlap(), 2));
    edges.push_back({pair.first, pair.second, features, HasCannotLink(a, b, options)});
  };

  std::vector<int> order(tracklets.size());
  std::iota(order.begin(), order.end(), 0);
  const auto get_start = [&](int i) { return frames[tracklets[i]->hits.front()].travel; };
  std::ranges::stable_sort(order, {}, get_start);
  for (auto a = order.begin(); a != order.end(); ++a) {
    const double window_end =
        frames[tracklets[*a]->hits.back()].travel + options.landmarks.window_travel;
    for (auto b = a + 1; b != order.end() && get_start(*b) <= window_end; ++b) {
      const TrackletPair pair = std::minmax(*a, *b);
      const auto loop = loop_cues.extract(pair);
      add_edge(pair, loop ? loop.mapped() : Cue(), /*is_in_window=*/true);
    }
  }
  for (const auto& [pair, loop] : loop_cues) add_edge(pair, loop, /*is_in_window=*/false);
  return edges;
}

}  // namespace vinea
