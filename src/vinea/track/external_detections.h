#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/track/tracker.h"

// Boxes from a MOT file: another detector's, or manual annotations.

namespace vinea {

struct BoxFile {
  std::filesystem::path path;
  BoxesByFrame boxes;
};

// Every row. Scores are scaled into [0, 1] if any exceeds 1, and all become 1 if none is positive.
[[nodiscard]] BoxFile ReadDetections(const std::filesystem::path& path);

// Each box gets a score of 1. Throws InputError if there are none.
[[nodiscard]] BoxFile ReadManualAnnotations(const std::filesystem::path& path);

// Estimates the score threshold of a detector that is known only by its scores.
class ScoreThresholdEstimator {
 public:
  void AddScore(double score) {
    sum_ += score;
    squared_sum_ += score * score;
  }

  // A fraction of the score-weighted mean score, which a long tail of low scores does not lower.
  [[nodiscard]] double GetThreshold() const {
    return kThresholdFraction * (sum_ > 0 ? squared_sum_ / sum_ : 1);
  }

 private:
  // As for the bundled model, whose threshold is 0.35 and whose bunches score about 0.63.
  static constexpr double kThresholdFraction = 0.55;
  double sum_ = 0;
  double squared_sum_ = 0;
};

[[nodiscard]] float EstimateScoreThreshold(const BoxesByFrame& boxes);

// Every frame, unless the boxes show that their detector ran on every Nth frame only.
[[nodiscard]] KeyframeRule SelectFramesAtStride(const BoxesByFrame& boxes);

// Adds a warning if there are no boxes, or some lie outside the video's frames or after its end.
void CheckBoxesAgainstVideo(const BoxFile& file, const std::vector<FrameRecord>& frames,
                            std::vector<std::string>& warnings);

}  // namespace vinea
