#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "vinea/baselines/experiments_page.h"
#include "vinea/baselines/recipe.h"
#include "vinea/core/output_directory.h"

namespace vinea {

inline constexpr int kExperimentCount = 7;

struct ExperimentOptions {
  // The budget's name, for the report.
  std::string budget;
  Recipe recipe;
  // Those that experiment 1 compares with the recipe's.
  std::vector<Recipe::Network> other_detectors;
  // Without it, all data is rendered.
  std::optional<std::filesystem::path> data;
  // The number of the only experiment to run.
  std::optional<int> only;

  // Throws InputError if a value is out of range or two options conflict.
  void Check() const;
};

// Runs the experiments of Ciarfuglia et al. 2023, and writes report.html and a CSV file for each
// into the staging area of `output_directory`. Models and labels are cached in its work/.
[[nodiscard]] std::vector<ExperimentResult> RunExperiments(const ExperimentOptions& options,
                                                           const OutputDirectory& output_directory,
                                                           const Context& context);

}  // namespace vinea
