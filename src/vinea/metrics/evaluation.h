#pragma once

// Reads ground truth and predictions, and computes their metrics. report/eval_page.h writes them.

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/metrics/detection_metrics.h"
#include "vinea/metrics/tracking_metrics.h"

namespace vinea {

struct EvaluationPaths {
  std::filesystem::path ground_truth;
  std::filesystem::path predictions;
  // An image directory or a video, for ground truth without image files; may be empty.
  std::filesystem::path images;
};

struct DetectionEvaluation {
  DetectionMetrics metrics;
  // The video whose frames the ground truth annotates; empty if there is none.
  std::filesystem::path video;
};

struct SequenceMetrics {
  std::string name;
  TrackingMetrics metrics;
};

// Throws OptionError for invalid `options`.
[[nodiscard]] DetectionEvaluation EvaluateDetections(const EvaluationPaths& paths,
                                                     const DetectionMetricsOptions& options);

// Evaluates one sequence, or each sequence in a directory. Throws OptionError for invalid
// `options`.
[[nodiscard]] std::vector<SequenceMetrics> EvaluateTracks(const EvaluationPaths& paths,
                                                          const TrackingMetricsOptions& options);

}  // namespace vinea
