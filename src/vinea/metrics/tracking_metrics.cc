#include "vinea/metrics/tracking_metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "vinea/core/assignment.h"
#include "vinea/metrics/pairing.h"
#include "vinea/metrics/ratio.h"
#include "vinea/metrics/track_overlaps.h"

namespace vinea {
namespace {

// For each of the frame's `tracks`, `matched_ids` holds the id that it is matched with.
void ExtendTrajectories(std::vector<Trajectory>& trajectories, int frame,
                        std::span<const int> tracks,
                        std::span<const std::optional<int64_t>> matched_ids) {
  for (size_t i = 0; i < tracks.size(); ++i) {
    std::vector<MatchSegment>& segments = trajectories[tracks[i]].segments;
    if (segments.empty() || segments.back().last_frame + 1 != frame ||
        segments.back().matched_id != matched_ids[i]) {
      segments.push_back({frame, frame, matched_ids[i]});
    }
    segments.back().last_frame = frame;
  }
}

void AddToTrajectories(const TrackOverlaps& sequence, const FrameOverlaps& frame,
                       std::span<const Overlap> matches, TrackingMetrics& metrics) {
  std::vector<std::optional<int64_t>> ground_truth_matches(frame.ground_truth.size());
  std::vector<std::optional<int64_t>> prediction_matches(frame.predictions.size());
  for (const Overlap& match : matches) {
    ground_truth_matches[match.row] = sequence.predictions[frame.predictions[match.column]].id;
    prediction_matches[match.column] = sequence.ground_truth[frame.ground_truth[match.row]].id;
  }
  ExtendTrajectories(metrics.ground_truth_trajectories, frame.number, frame.ground_truth,
                     ground_truth_matches);
  ExtendTrajectories(metrics.predicted_trajectories, frame.number, frame.predictions,
                     prediction_matches);
}

void AddClearMetrics(const TrackOverlaps& sequence, double min_iou, TrackingMetrics& metrics) {
  // The bonus for continuing the previous frame's match exceeds any IoU.
  constexpr double kContinuityBonus = 1000;
  struct History {
    int64_t matches = 0;
    int matched_track = -1;
    int64_t last_step = -1;
  };
  std::vector<History> histories(sequence.ground_truth.size());
  std::vector<double> gains;
  // As in TrackEval, a frame without boxes in either dataset is not a step, and so breaks no match.
  int64_t step = 0;
  for (const FrameOverlaps& frame : sequence.frames) {
    if (!frame.ground_truth.empty() && !frame.predictions.empty()) ++step;
    gains.clear();
    for (const Overlap& overlap : frame.overlaps) {
      const History& history = histories[frame.ground_truth[overlap.row]];
      const bool is_continuation = history.last_step == step - 1 &&
                                   history.matched_track == frame.predictions[overlap.column];
      gains.push_back(overlap.iou < min_iou - kIouEpsilon
                          ? 0
                          : (is_continuation ? kContinuityBonus : 0) + overlap.iou);
    }
    const auto matches =
        MatchOverlaps(frame.overlaps, gains, frame.ground_truth.size(), frame.predictions.size());
    for (const Overlap& match : matches) {
      History& history = histories[frame.ground_truth[match.row]];
      if (history.matches > 0 && history.matched_track != frame.predictions[match.column])
        ++metrics.id_switches;
      if (history.matches > 0 && history.last_step != step - 1) ++metrics.fragmentations;
      history = {history.matches + 1, frame.predictions[match.column], step};
      ++metrics.matches;
      metrics.iou_sum += match.iou;
    }
    AddToTrajectories(sequence, frame, matches, metrics);
  }
  for (size_t i = 0; i < histories.size(); ++i) {
    const double tracked_fraction =
        DivideOrZero(histories[i].matches, sequence.ground_truth[i].box_count);
    if (tracked_fraction > 0.8) ++metrics.mostly_tracked;
    if (tracked_fraction < 0.2) ++metrics.mostly_lost;
  }
}

// IDTP: the maximum number of true positives over one-to-one matchings of whole tracks.
int64_t CountIdentityMatches(const TrackOverlaps& sequence, double min_iou) {
  std::vector<int64_t> true_positives(sequence.pairs.size());
  for (const FrameOverlaps& frame : sequence.frames) {
    for (const Overlap& overlap : frame.overlaps)
      true_positives[overlap.pair] += overlap.iou >= min_iou ? 1 : 0;
  }
  std::vector<std::vector<SparseGain>> rows(sequence.ground_truth.size());
  for (size_t i = 0; i < true_positives.size(); ++i) {
    if (true_positives[i] > 0)
      rows[sequence.pairs[i].ground_truth].push_back(
          {sequence.pairs[i].predictions, true_positives[i]});
  }
  return ComputeMaxAssignmentGain(rows, static_cast<int>(sequence.predictions.size()));
}

// The Jaccard index of two tracks that have `intersection` boxes in common.
double ComputeAssociationIou(const TrackOverlaps& sequence, size_t pair, double intersection) {
  const auto [ground_truth, predictions] = sequence.pairs[pair];
  return intersection / (static_cast<double>(sequence.ground_truth[ground_truth].box_count +
                                             sequence.predictions[predictions].box_count) -
                         intersection);
}

// HOTA's global alignment score of each pair of tracks, before matching.
std::vector<double> ComputeAlignmentScores(const TrackOverlaps& sequence) {
  std::vector<double> alignments(sequence.pairs.size());
  std::vector<double> row_sums;
  std::vector<double> column_sums;
  for (const FrameOverlaps& frame : sequence.frames) {
    row_sums.assign(frame.ground_truth.size(), 0);
    column_sums.assign(frame.predictions.size(), 0);
    for (const Overlap& overlap : frame.overlaps) {
      row_sums[overlap.row] += overlap.iou;
      column_sums[overlap.column] += overlap.iou;
    }
    for (const Overlap& overlap : frame.overlaps) {
      const double denominator = column_sums[overlap.column] + row_sums[overlap.row] - overlap.iou;
      if (denominator > kIouEpsilon) alignments[overlap.pair] += overlap.iou / denominator;
    }
  }
  for (size_t i = 0; i < alignments.size(); ++i)
    alignments[i] = ComputeAssociationIou(sequence, i, alignments[i]);
  return alignments;
}

void AddHotaMetrics(const TrackOverlaps& sequence, TrackingMetrics& metrics) {
  const std::vector<double> alignments = ComputeAlignmentScores(sequence);
  std::vector<std::array<int, kHotaSteps>> true_positives(sequence.pairs.size());
  std::vector<double> gains;
  for (const FrameOverlaps& frame : sequence.frames) {
    gains.clear();
    for (const Overlap& overlap : frame.overlaps)
      gains.push_back(alignments[overlap.pair] * overlap.iou);
    for (const Overlap& match : MatchOverlaps(frame.overlaps, gains, frame.ground_truth.size(),
                                              frame.predictions.size())) {
      for (int step = 0; step < kHotaSteps && match.iou >= 0.05 + step * 0.05 - kIouEpsilon;
           ++step) {
        ++true_positives[match.pair][step];
      }
    }
  }
  for (size_t pair = 0; pair < true_positives.size(); ++pair) {
    for (int step = 0; step < kHotaSteps; ++step) {
      const int intersection = true_positives[pair][step];
      metrics.hota_matches[step] += intersection;
      metrics.association_sums[step] +=
          intersection * ComputeAssociationIou(sequence, pair, intersection);
    }
  }
}

// The mean over HOTA's thresholds of `compute_metric`, which is given ComputeDetA and ComputeAssA.
template <typename MetricFunction>
double AverageOverThresholds(const TrackingMetrics& metrics, const MetricFunction& compute_metric) {
  double sum = 0;
  for (int step = 0; step < kHotaSteps; ++step) {
    const int64_t true_positives = metrics.hota_matches[step];
    sum += compute_metric(
        DivideOrZero(true_positives,
                     metrics.ground_truth_box_count + metrics.predicted_box_count - true_positives),
        DivideOrZero(metrics.association_sums[step], true_positives));
  }
  return sum / kHotaSteps;
}

}  // namespace

double TrackingMetrics::ComputeMota() const {
  // Without ground truth boxes, TrackEval gives 0 for a sequence but divides by 1 for a
  // combination.
  return DivideOrZero(matches - CountFalsePositives() - id_switches,
                      std::max<int64_t>(ground_truth_box_count, combined ? 1 : 0));
}

double TrackingMetrics::ComputeMotp() const { return DivideOrZero(iou_sum, matches); }

double TrackingMetrics::ComputeIdf1() const {
  return DivideOrZero(2 * identity_matches, ground_truth_box_count + predicted_box_count);
}

double TrackingMetrics::ComputeHota() const {
  return AverageOverThresholds(*this,
                               [](double det_a, double ass_a) { return std::sqrt(det_a * ass_a); });
}

double TrackingMetrics::ComputeDetA() const {
  return AverageOverThresholds(*this, [](double det_a, double) { return det_a; });
}

double TrackingMetrics::ComputeAssA() const {
  return AverageOverThresholds(*this, [](double, double ass_a) { return ass_a; });
}

double TrackingMetrics::ComputeCountError() const {
  return DivideOrZero(count - true_count, std::max<int64_t>(true_count, 1));
}

TrackingMetrics ComputeTrackingMetrics(const Dataset& ground_truth, const Dataset& predictions,
                                       const TrackingMetricsOptions& options) {
  TrackingMetrics metrics;
  std::vector<ImagePair> frames = PairImages(ground_truth, predictions, metrics.warnings);
  if (ground_truth.format != LabelFormat::kMot) {
    std::ranges::stable_sort(frames, {}, [](const ImagePair& pair) {
      return std::tie(pair.ground_truth->video, pair.ground_truth->frame);
    });
  }
  const TrackOverlaps sequence = FindOverlaps(ground_truth, predictions, frames, options.rules);
  for (const TrackOverlaps::Track& track : sequence.ground_truth) {
    metrics.ground_truth_box_count += track.box_count;
    metrics.ground_truth_trajectories.push_back({track.id});
  }
  for (const TrackOverlaps::Track& track : sequence.predictions) {
    metrics.predicted_box_count += track.box_count;
    metrics.predicted_trajectories.push_back({track.id});
  }
  metrics.true_count = std::ssize(sequence.ground_truth);
  metrics.count = std::ssize(sequence.predictions);
  AddClearMetrics(sequence, options.min_iou, metrics);
  metrics.identity_matches = CountIdentityMatches(sequence, options.min_iou);
  AddHotaMetrics(sequence, metrics);

  const int64_t unflagged_count =
      CountAnnotations(ground_truth, [](const Annotation& box) { return !box.crowd; });
  if (options.rules == MotRules::kAuto && InferMotRules(ground_truth) != MotRules::kMot15 &&
      unflagged_count > metrics.ground_truth_box_count) {
    metrics.warnings.push_back(fmt::format(
        "{} ground truth boxes are not of class 1 and are left out, as in MOT17; --rules mot15 "
        "counts them.",
        unflagged_count - metrics.ground_truth_box_count));
  }
  return metrics;
}

TrackingMetrics& operator+=(TrackingMetrics& sum, const TrackingMetrics& metrics) {
  sum.combined = true;
  for (const auto count :
       {&TrackingMetrics::ground_truth_box_count, &TrackingMetrics::predicted_box_count,
        &TrackingMetrics::true_count, &TrackingMetrics::count, &TrackingMetrics::matches,
        &TrackingMetrics::id_switches, &TrackingMetrics::fragmentations,
        &TrackingMetrics::mostly_tracked, &TrackingMetrics::mostly_lost,
        &TrackingMetrics::identity_matches}) {
    sum.*count += metrics.*count;
  }
  sum.iou_sum += metrics.iou_sum;
  for (int step = 0; step < kHotaSteps; ++step) {
    sum.hota_matches[step] += metrics.hota_matches[step];
    sum.association_sums[step] += metrics.association_sums[step];
  }
  return sum;
}

}  // namespace vinea
