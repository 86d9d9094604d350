#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "vinea/model/trainer.h"

namespace vinea {

// The state needed to resume a run. Samples and the schedule are derived from the seed and step.
struct Checkpoint {
  // One for each finished step.
  std::vector<float> losses;
  // The weights and the optimizer's state.
  Tensors tensors;
  // The fingerprint of the validation sets, the rounds so far, and the weights of the best round.
  std::string validation_fingerprint;
  std::vector<ValidationRound> rounds;
  Tensors best_weights;
};

// Equal only for equal labels.
[[nodiscard]] std::string ComputeFingerprint(const std::vector<Annotation>& labels);

// Equal only for the same image files and labels.
[[nodiscard]] std::string ComputeFingerprint(const Dataset& dataset);

// Equal only for runs with the same weights, images, labels, options and seed.
[[nodiscard]] std::string ComputeFingerprint(const TrainingJob& job, uint64_t seed);

void WriteCheckpoint(const Checkpoint& checkpoint, const std::string& fingerprint,
                     const std::filesystem::path& path);

// Returns nullopt if `path` does not exist, or, with a notice, if it is corrupt or has another
// `fingerprint`. Such a run's checkpoint is renamed to a backup path, from which that run resumes.
[[nodiscard]] std::optional<Checkpoint> ReadCheckpoint(const std::filesystem::path& path,
                                                       const std::string& fingerprint,
                                                       const Context& context);

}  // namespace vinea
