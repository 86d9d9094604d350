#include "vinea/survey/stretch.h"

#include <algorithm>

#include "vinea/survey/interval.h"

namespace vinea {

EditExtrapolator::EditExtrapolator(std::span<const Block> blocks) {
  const auto estimate_fraction = [&](std::optional<int> Tally::* edit_member) {
    std::vector<RatioTerm> reviewed_terms;
    bool all_reviewed = true;
    for (const Block& block : blocks) {
      for (const FilmedStretch& stretch : block.stretches) {
        if (!stretch.tally) continue;
        if (const std::optional<int> edit_count = *stretch.tally.*edit_member) {
          reviewed_terms.push_back({1.0 * *edit_count, 1.0 * stretch.tally->raw_count});
        } else {
          all_reviewed = false;
        }
      }
    }
    const double ratio = ComputeRatioOfSums(reviewed_terms).value_or(0);
    is_extrapolating_ |= ratio > 0 && !all_reviewed;
    return ratio;
  };
  // A video with mostly false positives is an outlier, and is not representative of the others.
  constexpr double kMaxRemovedFraction = 0.5;
  removed_fraction_ = std::min(estimate_fraction(&Tally::removed_count), kMaxRemovedFraction);
  added_fraction_ = estimate_fraction(&Tally::added_count);
}

double EditExtrapolator::EstimateEditedCount(const Tally& tally) const {
  return tally.raw_count -
         (tally.removed_count ? *tally.removed_count : removed_fraction_ * tally.raw_count) +
         (tally.added_count ? *tally.added_count : added_fraction_ * tally.raw_count);
}

}  // namespace vinea
