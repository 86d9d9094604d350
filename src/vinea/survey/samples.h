#pragma once

#include <optional>
#include <vector>

#include "vinea/survey/stretch.h"

namespace vinea {

// One stretch, however many videos show it.
struct StretchSample {
  double length_m = 0;
  std::optional<int> hand_count;
  std::optional<double> bunch_g;
  // The mean count of its readable videos. Not the sum: both sides show many of the same bunches.
  std::optional<double> count;
};

// One sample for each group of GroupByStretch(). With an `extrapolator`, counts are made comparable
// for calibration: manual edits are extrapolated, and a stretch that was filmed from one side is
// scaled to the mean of both sides, by the ratio in the block's two-sided stretches. If
// `extrapolator` is null, the edited counts are used unchanged.
[[nodiscard]] std::vector<StretchSample> CollectSamples(const Block& block,
                                                        const EditExtrapolator* extrapolator);

}  // namespace vinea
