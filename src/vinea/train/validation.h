#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vinea/metrics/detection_metrics.h"
#include "vinea/model/trainer.h"

namespace vinea {

struct ValidationSet {
  std::string name;
  Dataset dataset;
};

struct ValidationResult {
  // With a low score threshold, in the order of the set's images.
  Dataset predictions;
  DetectionMetrics metrics;
};

// Runs `model` as `detect` does, in the precision that it is deployed in.
[[nodiscard]] ValidationResult ValidateModel(const Model& model, const Dataset& ground_truth,
                                             const Context& context);

// The score above which there are as many `predictions` as `ground_truth` has objects, within 0.2
// to 0.6. A count is unbiased there, which it need not be at the highest F1.
[[nodiscard]] float CalibrateScoreThreshold(const Dataset& predictions,
                                            const Dataset& ground_truth);

// Validates the checkpoints of one training run.
class TrainingValidator {
 public:
  TrainingValidator(std::vector<ValidationSet> sets, const Context& context);

  // Makes `job` call this validator, unless it has no sets. It must outlive the training.
  void Attach(TrainingJob& job);

  [[nodiscard]] const std::vector<ValidationSet>& GetSets() const { return sets_; }
  // One for each set. `model` has the weights of `step`; the last step's results are reused.
  const std::vector<ValidationResult>& Validate(int step, const Model& model);

 private:
  std::vector<ValidationSet> sets_;
  const Context& context_;
  std::optional<int> last_step_;
  std::vector<ValidationResult> last_results_;
};

}  // namespace vinea
