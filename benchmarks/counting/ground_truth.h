#pragma once

#include <span>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/metrics/tracking_metrics.h"

namespace vinea::benchmark {

// A bunch counts if its visibility is at least kMinCountedVisibility in kMinCountedFrameCount
// frames.
inline constexpr double kMinCountedVisibility = 0.5;
inline constexpr int kMinCountedFrameCount = 3;
// A box of such a bunch is evaluated from this visibility.
inline constexpr double kMinEvaluatedVisibility = 0.2;

// MOT ground truth. Element i of `frames` is frame i + 1. Boxes that are not evaluated, including
// all boxes of a bunch that does not count, have the flag 0.
[[nodiscard]] std::string FormatGroundTruth(std::span<const std::vector<Annotation>> frames);

// Like ComputeTrackingMetrics, but a prediction of a box with the flag 0 is neither right nor
// wrong. For each bunch that does not count, one track that mostly matches it is excluded from
// `count`.
[[nodiscard]] TrackingMetrics ScoreSequence(const Dataset& ground_truth, Dataset predictions);

}  // namespace vinea::benchmark
