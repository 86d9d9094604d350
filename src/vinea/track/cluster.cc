#include "vinea/track/cluster.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "vinea/core/sigmoid.h"
#include "vinea/track/association.h"
#include "vinea/track/box_overlap.h"
#include "vinea/track/correlation_clustering.h"

namespace vinea {
namespace {

Cluster MergeTracklets(std::vector<int> members, std::span<const Tracklet* const> tracklets,
                       const FlowFrames& frames, const TrackerOptions& options) {
  Cluster cluster{.members = members};
  std::ranges::stable_sort(members, {}, [&](int i) { return tracklets[i]->hits.front(); });
  const int first_hit = tracklets[members.front()]->hits.front();
  // By index, then by the distance to a detection, then by descending score.
  std::vector<std::pair<std::tuple<int, int, float>, const TrackletState*>> candidates;
  for (const int member : members) {
    const Tracklet& tracklet = *tracklets[member];
    for (int index = tracklet.first_index; index < tracklet.GetEndIndex(); ++index) {
      const int hit = tracklet.FindNearestHit(index);
      candidates.push_back(
          {{index, std::abs(hit - index), -tracklet[hit].score}, &tracklet[index]});
    }
    // Poses drift, so the landmark comes from the first pass, as those of its neighbors do.
    const bool is_first_pass = frames.GetTravelBetween(first_hit, tracklet.hits.front()) <=
                               options.landmarks.window_travel;
    const bool is_more_certain =
        tracklet.landmark &&
        (!cluster.landmark || (is_first_pass && tracklet.landmark->relative_depth_std <
                                                    cluster.landmark->relative_depth_std));
    if (is_more_certain || member == members.front()) {
      cluster.landmark = tracklet.landmark;
      cluster.anchor_index = tracklet.hits[tracklet.hits.size() / 2];
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& candidate) { return candidate.first; });
  int hit_count = 0;
  for (const auto& [key, state] : candidates) {
    const int index = std::get<0>(key);
    if (!cluster.states.empty() && cluster.states.back().index == index) continue;
    cluster.states.push_back({index, state});
    cluster.mean_score += state->score;
    hit_count += state->is_detected ? 1 : 0;
  }
  cluster.mean_score /= hit_count;
  return cluster;
}

// Only a new viewpoint is evidence. Each view is weighted by the inverse density of the bunch's
// image positions, so that a pause, a higher detection rate and a return add almost nothing.
ExistenceFeatures ComputeExistenceFeatures(const Cluster& cluster, const FlowFrames& frames,
                                           const TrackerOptions& options) {
  // Positions are in units of the keyframe spacing. Repeated ones share a cell, so that they do not
  // lower the weights of their neighbors.
  constexpr double kCellsPerUnit = 8;
  struct Cell {
    cv::Point2d position;
    std::vector<const TrackletState*> states;
  };
  std::map<std::pair<int, int>, Cell> cells;
  for (const Cluster::State& entry : cluster.states) {
    if (!IsView(entry, frames, options)) continue;
    const cv::Point2d center =
        GetCenter(entry.state->smoothed_box) / options.keyframes.detection_spacing;
    const cv::Size size = frames[entry.index].size;
    const cv::Point2d position(center.x / size.width, center.y / size.height);
    Cell& cell = cells[{cvFloor(position.x * kCellsPerUnit), cvFloor(position.y * kCellsPerUnit)}];
    cell.position = position;
    cell.states.push_back(entry.state);
  }
  double hit_weight = 0;
  double miss_weight = 0;
  double score_sum = 0;
  double squared_score_sum = 0;
  for (const Cell& cell : std::views::values(cells)) {
    double density = 0;
    for (const Cell& other : std::views::values(cells)) {
      density += std::max(0.0, 1 - cv::norm(cell.position - other.position));
    }
    const double weight = 1 / (density * static_cast<double>(cell.states.size()));
    for (const TrackletState* state : cell.states) {
      (state->is_detected ? hit_weight : miss_weight) += weight;
      score_sum += weight * state->score;
      squared_score_sum += weight * state->score * state->score;
    }
  }
  // Weighted by the scores, since occlusion lowers some of a real bunch's.
  constexpr double kEpsilon = 1e-6;
  const double score = score_sum > 0 ? squared_score_sum / score_sum : 0;
  return {std::log((score + kEpsilon) / (options.score_threshold + kEpsilon)), std::log(hit_weight),
          std::log(hit_weight / (hit_weight + miss_weight))};
}

// A cluster that more probable ones cover is a fragment or a duplicate.
void EstimateExistence(std::vector<Cluster>& clusters, std::span<const Tracklet* const> tracklets,
                       const FlowFrames& frames, const TrackerOptions& options) {
  const auto compute_log_odds = [&](const Cluster* cluster) {
    return options.weights.existence.dot(cluster->existence_features);
  };
  std::vector<Cluster*> order;
  for (Cluster& cluster : clusters) {
    cluster.existence_features = ComputeExistenceFeatures(cluster, frames, options);
    order.push_back(&cluster);
  }
  std::ranges::stable_sort(order, std::greater(), compute_log_odds);
  // By keyframe index and category.
  std::map<std::pair<int, int>, std::vector<std::pair<const TrackletState*, double>>> accepted;
  for (Cluster* cluster : order) {
    const int category = tracklets[cluster->members.front()]->category;
    double coverage_sum = 0;
    int hit_count = 0;
    for (const auto& [index, state] : cluster->states) {
      if (!state->is_detected) continue;
      const Box box = ClipBox(state->smoothed_box, frames[index].size);
      double coverage = 0;
      for (const auto& [other, probability] : accepted[{index, category}]) {
        if (!box.empty()) {
          coverage += probability * ComputeIntersectionArea(box, other->smoothed_box) / box.area();
        }
      }
      coverage_sum += std::min(coverage, 1.0);
      ++hit_count;
    }
    // The fourth power, because touching bunches overlap in part.
    cluster->existence_probability =
        Sigmoid(compute_log_odds(cluster)) * (1 - std::pow(coverage_sum / hit_count, 4));
    for (const auto& [index, state] : cluster->states) {
      if (frames[index].is_keyframe) {
        accepted[{index, category}].emplace_back(state, cluster->existence_probability);
      }
    }
  }
}

// Of (value, weight) pairs, which must not be empty.
double ComputeWeightedMedian(std::vector<std::pair<double, double>> samples) {
  std::ranges::sort(samples);
  double remainder = 0;
  for (const auto& [value, weight] : samples) remainder += weight / 2;
  for (const auto& [value, weight] : samples) {
    remainder -= weight;
    if (remainder <= 0) return value;
  }
  return samples.back().first;
}

// The posterior of a two-component Gaussian mixture, near row and background, is logistic in its
// features.
void EstimateRowMembership(std::vector<Cluster>& clusters, const FlowFrames& frames,
                           const TrackerOptions& options) {
  const auto get_travel = [&](const Cluster* one) { return frames[one->anchor_index].travel; };
  std::vector<const Cluster*> located;
  for (const Cluster& cluster : clusters) {
    if (cluster.landmark) located.push_back(&cluster);
  }
  std::ranges::stable_sort(located, {}, get_travel);
  const double window = options.landmarks.window_travel;
  for (Cluster& cluster : clusters) {
    const std::optional<PosedFrame>& view = frames[cluster.anchor_index].camera;
    if (!cluster.landmark && !view) continue;
    const int submap_index = cluster.landmark ? cluster.landmark->submap_index : view->submap_index;
    std::vector<std::pair<double, double>> depths;
    std::vector<std::pair<double, double>> sides;
    for (const Cluster* neighbor : std::ranges::subrange(
             std::ranges::lower_bound(located, get_travel(&cluster) - window, {}, get_travel),
             std::ranges::upper_bound(located, get_travel(&cluster) + window, {}, get_travel))) {
      const BunchLandmark& other = *neighbor->landmark;
      if (other.submap_index != submap_index) continue;
      // By apparent size, so that the near row is the reference even where it is outnumbered.
      const double side = std::sqrt(other.size.area());
      const double weight = neighbor->existence_probability * side / other.depth;
      depths.emplace_back(other.depth, weight);
      sides.emplace_back(side, weight);
    }
    if (depths.empty()) continue;
    const double row_depth = ComputeWeightedMedian(depths);
    const double row_side = ComputeWeightedMedian(sides);
    double depth = row_depth;
    double side = 0;
    if (const std::optional<BunchLandmark>& landmark = cluster.landmark) {
      side = landmark->max_side;
      // Occluding leaves add their parallax to a far bunch, which then seems both near and small.
      depth = landmark->depth * std::clamp(row_side / side, 1.0, 1 + landmark->relative_depth_std);
    } else {
      const auto anchor =
          std::ranges::find(cluster.states, cluster.anchor_index, &Cluster::State::index);
      side = std::sqrt(anchor->state->box.area()) * row_depth / view->camera.focal_px;
    }
    const auto is_whole_detection = [&](const Cluster::State& entry) {
      return entry.state->is_detected &&
             CountTruncatedEdges(entry.state->box, frames[entry.index].size) == 0;
    };
    if (std::ranges::none_of(cluster.states, is_whole_detection)) side = row_side;
    cluster.row_features = {1, std::pow(std::max(0.0, (depth - row_depth) / row_side), 2),
                            std::pow(std::max(0.0, std::log(row_side / side)), 2),
                            cluster.landmark ? 0.0 : 1.0};
    cluster.row_probability = Sigmoid(options.weights.row.dot(cluster.row_features));
  }
}

}  // namespace

bool IsView(const TrackletState& state, const Box& box, const FlowFrame& frame,
            const TrackerOptions& options) {
  return frame.is_keyframe &&
         (state.is_detected || options.has_exact_boxes ||
          ComputeFractionInFrame(box, frame.size) >= options.min_detectable_fraction);
}

std::vector<Cluster> ClusterTracklets(std::span<const Tracklet* const> tracklets,
                                      const FlowFrames& frames,
                                      std::span<const LoopClosure> loop_closures,
                                      const TrackerOptions& options) {
  std::vector<WeightedEdge> edges;
  if (!options.has_exact_boxes) {
    for (const auto& [first, second, features, is_cannot_link] :
         BuildAssociationGraph(tracklets, frames, loop_closures, options)) {
      edges.push_back({first, second,
                       is_cannot_link ? -std::numeric_limits<double>::infinity()
                                      : options.weights.edge.dot(features)});
    }
  }
  std::vector<Cluster> clusters;
  for (auto& members : SolveCorrelationClustering(static_cast<int>(tracklets.size()), edges)) {
    clusters.push_back(MergeTracklets(std::move(members), tracklets, frames, options));
  }
  if (options.has_exact_boxes) return clusters;
  EstimateExistence(clusters, tracklets, frames, options);
  if (!options.count_background_rows) EstimateRowMembership(clusters, frames, options);
  return clusters;
}

}  // namespace vinea
