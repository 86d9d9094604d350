#include "benchmarks/counting/fit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <opencv2/core.hpp>
#include <ranges>
#include <set>

#include "benchmarks/counting/ablations.h"
#include "vinea/core/error.h"
#include "vinea/dataset/mot.h"
#include "vinea/track/association.h"
#include "vinea/track/box_overlap.h"
#include "vinea/track/cluster.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/flow_tracker.h"

namespace vinea::benchmark {
namespace {

struct Example {
  TrackingData data;
  TrackerOptions options;
  // By frame number.
  std::map<int, std::vector<MotRow>> ground_truth;
};

struct Sample {
  std::vector<double> features;
  bool is_positive = false;
  // It matches a bunch that the ground truth makes optional.
  bool is_ignored = false;
};

std::map<int, std::vector<MotRow>> ReadGroundTruth(const std::filesystem::path& file) {
  std::map<int, std::vector<MotRow>> rows;
  for (const MotRow& row : ReadMotRows(file)) {
    rows[row.frame].push_back(row);
  }
  return rows;
}

// Adds the IoU of a detection to the vote of the true bunch that it matches best. A fragment
// matches the bunch that contains it.
void AddVote(const Example& example, int index, const TrackletState& state,
             std::map<int64_t, double>& votes) {
  const auto rows = example.ground_truth.find(example.data.frames[index].number);
  if (!state.is_detected || rows == example.ground_truth.end()) return;
  const auto get_iou = [&](const MotRow& row) { return ComputeIou(row.box, state.box); };
  const MotRow best = std::ranges::max(rows->second, {}, get_iou);
  const bool is_fragment =
      get_iou(best) >= 0.15 && ComputeIntersectionOverMin(best.box, state.box) >= 0.8;
  if (get_iou(best) >= 0.4 || is_fragment) votes[best.id] += get_iou(best);
}

// The true id of most of the detections, or -1.
int64_t GetTrueId(const Example& example, const Tracklet& tracklet) {
  std::map<int64_t, double> votes{{-1, 0.15 * static_cast<double>(tracklet.hits.size())}};
  for (const int hit : tracklet.hits) AddVote(example, hit, tracklet[hit], votes);
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

void AddEdgeSamples(Example& example, std::vector<Sample>& samples) {
  TrackingData& data = example.data;
  const auto tracklets = RefineTracklets(data, example.options);
  for (const auto& [first, second, features, is_cannot_link] :
       BuildAssociationGraph(tracklets, data.frames, data.loop_closures, example.options)) {
    const int64_t first_id = GetTrueId(example, *tracklets[first]);
    const int64_t second_id = GetTrueId(example, *tracklets[second]);
    // The ground truth does not say whether two unlabeled tracklets are one object.
    if (is_cannot_link || (first_id == -1 && second_id == -1)) continue;
    samples.push_back({{std::begin(features.val), std::end(features.val)}, first_id == second_id});
  }
}

// Each true bunch makes one cluster positive: the one with the most votes that is still free.
void AddClusterSamples(Example& example, std::vector<Sample>& samples) {
  TrackingData& data = example.data;
  const std::vector<Cluster> clusters = ClusterTracklets(
      RefineTracklets(data, example.options), data.frames, data.loop_closures, example.options);
  std::set<int64_t> counted_ids;
  for (const MotRow& row : example.ground_truth | std::views::values | std::views::join) {
    if (row.score != 0) counted_ids.insert(row.id);
  }
  std::vector<std::tuple<double, int64_t, size_t>> candidates;
  for (const Cluster& cluster : clusters) {
    std::map<int64_t, double> votes;
    for (const auto& [index, state] : cluster.states) AddVote(example, index, *state, votes);
    const auto hit_count = std::ranges::count_if(
        cluster.states, [](const Cluster::State& entry) { return entry.state->is_detected; });
    for (const auto& [id, vote] : votes) {
      if (vote >= 0.1 * static_cast<double>(hit_count))
        candidates.emplace_back(-vote, id, samples.size());
    }
    std::vector<double>& features = samples.emplace_back().features;
    features.append_range(cluster.existence_features.val);
    features.append_range(cluster.row_features.val);
  }
  std::ranges::sort(candidates);
  std::set<int64_t> assigned_ids;
  for (const auto& [vote, id, sample] : candidates) {
    if (!samples[sample].is_positive && assigned_ids.insert(id).second) {
      samples[sample].is_positive = true;
      samples[sample].is_ignored = !counted_ids.contains(id);
    }
  }
}

// Fisher scoring with a ridge penalty. The model is a product of logistic functions, each of a
// range of the features. A range whose features are all 0 gives the factor 1.
cv::Mat1d FitLogisticProduct(const std::vector<Sample>& samples,
                             const std::vector<cv::Range>& factors, cv::Mat1d weights) {
  constexpr double kRidge = 0.05;
  constexpr double kStepSize = 0.5;
  constexpr int kIterationCount = 25;
  cv::Mat1d features;
  cv::Mat1d labels;
  for (const Sample& sample : samples) {
    if (sample.is_ignored) continue;
    features.push_back(cv::Mat(sample.features).reshape(1, 1));
    labels.push_back(sample.is_positive ? 1.0 : 0.0);
  }
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    cv::Mat1d probabilities(labels.size(), 1 - 1e-9);
    // The gradients of their logarithms.
    cv::Mat1d slopes(features.size());
    for (const cv::Range& range : factors) {
      const cv::Mat1d columns = features.colRange(range);
      cv::Mat1d factor;
      cv::exp(-(columns * weights.rowRange(range)), factor);
      factor = 1 / (1 + factor);
      cv::Mat1d magnitudes;
      cv::reduce(cv::abs(columns), magnitudes, 1, cv::REDUCE_SUM);
      factor.setTo(1, magnitudes == 0);
      probabilities = probabilities.mul(factor);
      cv::multiply(columns, cv::repeat(1 - factor, 1, columns.cols), slopes.colRange(range));
    }
    const cv::Mat1d odds = probabilities / (1 - probabilities);
    const cv::Mat1d gradient =
        slopes.t() * ((labels - probabilities) / (1 - probabilities)) - kRidge * weights;
    const cv::Mat1d information = slopes.t() * slopes.mul(cv::repeat(odds, 1, slopes.cols)) +
                                  kRidge * cv::Mat1d::eye(weights.rows, weights.rows);
    weights += kStepSize * information.inv(cv::DECOMP_SVD) * gradient;
  }
  return weights;
}

TrackerWeights FitWeights(std::vector<Example>& examples) {
  constexpr int kExistenceCount = ExistenceFeatures::channels;
  constexpr int kClusterCount = kExistenceCount + RowFeatures::channels;
  // The initial values.
  TrackerWeights weights = GetFittedWeights();
  std::vector<Sample> samples;
  for (Example example : examples) {
    AddEdgeSamples(example, samples);
    // Otherwise the reprojection cue would explain away the flow cue, which must work without
    // poses.
    for (FlowFrame& frame : example.data.frames.frames) frame.camera.reset();
    AddEdgeSamples(example, samples);
  }
  weights.edge = FitLogisticProduct(samples, {cv::Range::all()}, cv::Mat1d(weights.edge));
  // The coverage and the row's depth depend on the other clusters' probabilities.
  for (int round = 0; round < 2; ++round) {
    samples.clear();
    for (Example& example : examples) {
      example.options.weights = weights;
      AddClusterSamples(example, samples);
    }
    cv::Mat1d stacked;
    cv::vconcat(cv::Mat1d(weights.existence), cv::Mat1d(weights.row), stacked);
    stacked = FitLogisticProduct(samples, {{0, kExistenceCount}, {kExistenceCount, kClusterCount}},
                                 stacked);
    weights.existence = ExistenceFeatures(stacked[0]);
    weights.row = RowFeatures(stacked[kExistenceCount]);
  }
  return weights;
}

}  // namespace

std::string FitTrackerWeights(const std::filesystem::path& sequences_directory) {
  // The true boxes stand for better detectors than the bundled one.
  const std::map<std::string, TrackerOptions> options_by_file = {
      {"det.txt", MakeDefaultOptions()},
      {"det-true.txt", {.score_threshold = ScoreThresholdEstimator().GetThreshold()}}};
  std::vector<Example> examples;
  for (const std::filesystem::path& sequence : ListMotSequences(sequences_directory)) {
    for (const auto& [file_name, options] : options_by_file) {
      examples.push_back({CollectSequenceData(sequence, options, file_name), options,
                          ReadGroundTruth(sequence / "gt.txt")});
    }
  }
  if (examples.empty()) throw InputError("{}: has no sequence.", sequences_directory.string());
  const TrackerWeights weights = FitWeights(examples);
  return fmt::format("{{.edge = {{{:.3g}}},\n .existence = {{{:.3g}}},\n .row = {{{:.3g}}}}}\n",
                     fmt::join(weights.edge.val, ", "), fmt::join(weights.existence.val, ", "),
                     fmt::join(weights.row.val, ", "));
}

}  // namespace vinea::benchmark
