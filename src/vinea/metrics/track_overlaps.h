#pragma once

// The input of the tracking metrics: the evaluated boxes of a sequence and their IoUs. Only
// overlapping pairs are stored, so time and memory are linear in the boxes, not quadratic in the
// tracks.

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "vinea/metrics/pairing.h"
#include "vinea/metrics/tracking_metrics.h"

namespace vinea {

// TrackEval's tolerance at thresholds.
inline constexpr double kIouEpsilon = std::numeric_limits<double>::epsilon();

struct Overlap {
  // Indices into the frame's `ground_truth` and `predictions`.
  int row = 0;
  int column = 0;
  double iou = 0;
  // An index into TrackOverlaps::pairs.
  int pair = 0;
};

struct FrameOverlaps {
  int number = 0;
  // For each box, an index into its dataset's tracks.
  std::vector<int> ground_truth;
  std::vector<int> predictions;
  // By row, and then by column.
  std::vector<Overlap> overlaps;
};

struct TrackOverlaps {
  struct Track {
    int64_t id = 0;
    int64_t box_count = 0;
  };
  // Two tracks that overlap in some frame.
  struct Pair {
    int ground_truth = 0;
    int predictions = 0;
  };

  std::vector<Track> ground_truth;
  std::vector<Track> predictions;
  std::vector<Pair> pairs;
  std::vector<FrameOverlaps> frames;
};

// Resolves MotRules::kAuto.
[[nodiscard]] MotRules InferMotRules(const Dataset& ground_truth);

// `frames` are pairs of images of `ground_truth` and `predictions`, in order.
[[nodiscard]] TrackOverlaps FindOverlaps(const Dataset& ground_truth, const Dataset& predictions,
                                         std::span<const ImagePair> frames, MotRules rules);

// The overlaps of the one-to-one matching with the maximum total of `gains`.
[[nodiscard]] std::vector<Overlap> MatchOverlaps(std::span<const Overlap> overlaps,
                                                 std::span<const double> gains, size_t rows,
                                                 size_t columns);

}  // namespace vinea
