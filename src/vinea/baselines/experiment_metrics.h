#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/baselines/paper_system.h"

namespace vinea {

// The column names of the detection metrics and of the tracking metrics.
inline const std::vector<std::string> kDetectionColumns = {"AP50", "AP75", "AP"};
inline const std::vector<std::string> kTrackColumns = {"MOTA", "MOTP",  "IDF1",
                                                       "HOTA", "Count", "Count error"};

struct TrackerEvaluation {
  std::vector<double> metrics;
  std::vector<Track> tracks;
  double duration_s = 0;
};

// A dataset with its own labels.
[[nodiscard]] TargetSet ReadTargetSet(const std::filesystem::path& dataset, bool masks);

// Runs a model, caches its predictions, and computes their metrics in percent.
class ExperimentEvaluator {
 public:
  ExperimentEvaluator(const PaperSystem& system, const ArtifactCache& cache, const Context& context)
      : system_(system), cache_(cache), context_(context) {}

  [[nodiscard]] std::vector<double> EvaluateBoxes(const Model& model,
                                                  const std::filesystem::path& ground_truth) const;
  // The mask head's own masks, in the model's boxes.
  [[nodiscard]] std::vector<double> EvaluateMasks(const Model& model,
                                                  const std::filesystem::path& ground_truth) const;
  // Those of `vinea detect --masks`.
  [[nodiscard]] std::vector<double> EvaluateDefaultMasks(
      const Model& model, const std::filesystem::path& ground_truth) const;
  [[nodiscard]] double ComputeVideoAp50(const Model& model, const std::filesystem::path& video,
                                        const std::filesystem::path& ground_truth) const;
  [[nodiscard]] TrackerEvaluation EvaluateTracker(const Model& model, TrackerKind tracker,
                                                  const std::filesystem::path& video,
                                                  const std::filesystem::path& ground_truth) const;

 private:
  [[nodiscard]] std::vector<double> EvaluateDetector(const Model& model,
                                                     const std::filesystem::path& input,
                                                     const std::filesystem::path& ground_truth,
                                                     bool masks) const;

  const PaperSystem& system_;
  const ArtifactCache& cache_;
  const Context& context_;
};

}  // namespace vinea
