#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

// Selects the ground truth rows to evaluate. Rows flagged 0 are always ignored.
enum class MotRules : uint8_t {
  // MOT17's (or MOT20's, by the sequence's name) where the ground truth has MOTChallenge's classes.
  kAuto,
  // All classes are evaluated.
  kMot15,
  // Only class 1 is evaluated, and predictions that match the distractors 2, 7, 8 and 12 are
  // ignored.
  kMot17,
  // Class 6 is a distractor too.
  kMot20,
};

struct TrackingMetricsOptions {
  // The IoU threshold of a true positive for MOTA and IDF1. HOTA averages over its own thresholds.
  double min_iou = 0.5;
  MotRules rules = MotRules::kAuto;

  // Throws OptionError.
  void Check() const;
};

// HOTA's IoU thresholds are 0.05, 0.1, ... 0.95.
inline constexpr int kHotaSteps = 19;

// Consecutive frames in which a track is matched with one track of the other dataset, or with none.
struct MatchSegment {
  int first_frame = 0;
  int last_frame = 0;
  std::optional<int64_t> matched_id;
};

struct Trajectory {
  int64_t id = 0;
  std::vector<MatchSegment> segments;
};

// Totals that are additive over sequences, and the metrics derived from them, as fractions.
struct TrackingMetrics {
  int64_t ground_truth_box_count = 0;
  int64_t predicted_box_count = 0;
  int64_t true_count = 0;
  int64_t count = 0;

  // CLEAR MOT: Bernardin and Stiefelhagen, 2008.
  int64_t matches = 0;
  double iou_sum = 0;
  int64_t id_switches = 0;
  int64_t fragmentations = 0;
  int64_t mostly_tracked = 0;
  int64_t mostly_lost = 0;
  // Identity: Ristani et al., 2016.
  int64_t identity_matches = 0;
  // HOTA, for each threshold: Luiten et al., 2021.
  std::array<int64_t, kHotaSteps> hota_matches{};
  std::array<double, kHotaSteps> association_sums{};

  // These are empty in a combination of sequences.
  std::vector<Trajectory> ground_truth_trajectories;
  std::vector<Trajectory> predicted_trajectories;
  std::vector<std::string> warnings;
  bool combined = false;

  [[nodiscard]] int64_t CountFalsePositives() const { return predicted_box_count - matches; }
  [[nodiscard]] int64_t CountFalseNegatives() const { return ground_truth_box_count - matches; }
  [[nodiscard]] double ComputeMota() const;
  // The mean IoU of the matches.
  [[nodiscard]] double ComputeMotp() const;
  [[nodiscard]] double ComputeIdf1() const;
  [[nodiscard]] double ComputeHota() const;
  [[nodiscard]] double ComputeDetA() const;
  [[nodiscard]] double ComputeAssA() const;
  // Positive for an overcount: (count - true_count) / true_count, or `count` if `true_count` is 0.
  [[nodiscard]] double ComputeCountError() const;
};

// Matches TrackEval. Throws InputError if a box has no track id, or a duplicate id in its frame.
[[nodiscard]] TrackingMetrics ComputeTrackingMetrics(const Dataset& ground_truth,
                                                     const Dataset& predictions,
                                                     const TrackingMetricsOptions& options = {});

// Adds a sequence to a combination.
TrackingMetrics& operator+=(TrackingMetrics& sum, const TrackingMetrics& metrics);

}  // namespace vinea
