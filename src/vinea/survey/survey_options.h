#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vinea/count/count_options.h"
#include "vinea/model/model.h"
#include "vinea/survey/cluster.h"

namespace vinea {

struct SurveyOptions {
  // The argument of LoadModel().
  std::string model = kDefaultModel;
  // As in CountOptions.
  std::optional<float> min_score;
  std::optional<double> detect_hz;
  bool rows_behind = false;
  // From ReadManualEdits().
  std::vector<ManualEdit> manual_edits;
  // Skips the manual edits that were made for other results, which are otherwise an error.
  bool ignore_stale_edits = false;
  // If non-empty, hashes and counts the videos.
  Cluster cluster;

  // The options that all of the survey's counts share.
  [[nodiscard]] CountOptions ToCountOptions() const {
    return {.min_score = min_score, .detect_hz = detect_hz, .rows_behind = rows_behind};
  }
  [[nodiscard]] std::string GetModelName() const { return std::filesystem::path(model).filename(); }
  // Throws OptionError.
  void Check() const { ToCountOptions().Check(); }
};

}  // namespace vinea
