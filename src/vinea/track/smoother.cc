#include "vinea/track/smoother.h"

#include <algorithm>
#include <vector>

#include "vinea/track/box_overlap.h"

namespace vinea {
namespace {

constexpr int kReweightingIterationCount = 3;
// Numerical stand-ins for infinite and zero weights.
constexpr double kExactWeight = 1e6;
constexpr double kEpsilon = 1e-9;

// `weights` are the inverse variances of the detections, and 0 for the states without one.
std::vector<double> SmoothEdge(const std::vector<TrackletState>& states, size_t side,
                               const std::vector<double>& weights,
                               const std::vector<double>& process_variances) {
  std::vector<double> means(states.size());
  std::vector<double> variances(states.size());
  const auto predict_mean = [&](size_t i) {
    const Similarity& motion = states[i].motion;
    return motion.scale * means[i - 1] + (side % 2 == 0 ? motion.shift.x : motion.shift.y);
  };
  const auto predict_variance = [&](size_t i) {
    return variances[i - 1] * states[i].motion.scale * states[i].motion.scale +
           process_variances[i];
  };
  for (size_t i = 0; i < states.size(); ++i) {
    const double measurement = GetEdges(states[i].box)[side];
    const double prior = i == 0 ? measurement : predict_mean(i);
    variances[i] = 1 / (1 / (i == 0 ? 1e15 : predict_variance(i)) + weights[i]);
    means[i] = prior + variances[i] * weights[i] * (measurement - prior);
  }
  for (size_t i = states.size() - 1; i > 0; --i) {
    const double gain = variances[i - 1] * states[i].motion.scale / predict_variance(i);
    means[i - 1] += gain * (means[i] - predict_mean(i));
  }
  return means;
}

}  // namespace

void SmoothTracklet(Tracklet& tracklet, const FlowFrames& frames, const TrackerOptions& options) {
  std::vector<TrackletState>& states = tracklet.states;
  std::vector<double> process_variances(states.size());
  for (int i = 1; i < std::ssize(states); ++i) {
    const int index = tracklet.first_index + i;
    // Travel ignores sway, but each step of the flow has an error.
    const double travel = std::max(frames.GetTravelBetween(index - 1, index),
                                   options.keyframes.detection_spacing / 10);
    process_variances[i] = travel / options.smoothing.process_noise_travel;
  }
  const double max_score = std::ranges::max(states, {}, &TrackletState::score).score + kEpsilon;

  std::vector<BoxEdges> smoothed(states.size());
  for (size_t side = 0; side < 4; ++side) {
    std::vector<double> weights(states.size());
    std::vector<double> edges;
    for (int iteration = 0; iteration < kReweightingIterationCount; ++iteration) {
      for (const int hit : tracklet.hits) {
        const int i = hit - tracklet.first_index;
        const Box box = states[i].box;
        const double residual =
            iteration == 0 ? 0 : GetOutwardOffset(edges[i], GetEdges(box)[side], side);
        double weight =
            options.has_exact_boxes ? kExactWeight : (states[i].score + kEpsilon) / max_score;
        if (IsTruncated(box, side, frames[hit].size)) {
          // An inequality constraint, which stays active once it has been violated.
          if (residual >= 0 && weights[i] < weight) weight *= kEpsilon;
        } else if (!options.has_exact_boxes) {
          const double scale =
              options.smoothing.outlier_scale * (side % 2 == 0 ? box.width : box.height);
          weight /= 1 + residual * residual / (scale * scale);
        }
        weights[i] = weight;
      }
      edges = SmoothEdge(states, side, weights, process_variances);
    }
    for (size_t i = 0; i < states.size(); ++i) smoothed[i][side] = edges[i];
  }
  for (size_t i = 0; i < states.size(); ++i) states[i].smoothed_box = MakeBox(smoothed[i]);
}

}  // namespace vinea
