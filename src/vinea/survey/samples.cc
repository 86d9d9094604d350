#include "vinea/survey/samples.h"

#include <map>
#include <string>

#include "vinea/survey/interval.h"
#include "vinea/survey/name_matching.h"
#include "vinea/survey/stretch_groups.h"

namespace vinea {

std::vector<StretchSample> CollectSamples(const Block& block,
                                          const EditExtrapolator* extrapolator) {
  std::vector<StretchSample> samples;
  // By MakeLooseNameKey() of a side: each two-sided stretch's count, over the count from that side.
  std::map<std::string, std::vector<RatioTerm>> side_ratios;
  // The indices of the samples that only this side shows.
  std::multimap<std::string, size_t> one_sided_indices;
  for (const StretchGroup& group : GroupByStretch(block)) {
    StretchSample& sample = samples.emplace_back(block.stretches[group.front()].length_m);
    std::map<std::string, std::vector<RatioTerm>> counts_by_side;
    for (const size_t index : group) {
      const FilmedStretch& pass = block.stretches[index];
      if (pass.hand_count) sample.hand_count = pass.hand_count;
      if (pass.bunch_g) sample.bunch_g = pass.bunch_g;
      if (!pass.tally) continue;
      counts_by_side[MakeLooseNameKey(pass.side)].emplace_back(
          extrapolator != nullptr ? extrapolator->EstimateEditedCount(*pass.tally)
                                  : pass.tally->GetEditedCount(),
          1);
    }
    std::vector<RatioTerm> side_means;
    side_means.reserve(counts_by_side.size());
    for (const auto& [side, counts] : counts_by_side) {
      side_means.emplace_back(*ComputeRatioOfSums(counts), 1);
    }
    sample.count = ComputeRatioOfSums(side_means);
    if (extrapolator == nullptr) continue;
    for (const auto& [side, counts] : counts_by_side) {
      if (side.empty()) continue;
      if (counts_by_side.size() == 1) {
        one_sided_indices.emplace(side, samples.size() - 1);
      } else {
        side_ratios[side].emplace_back(*sample.count, *ComputeRatioOfSums(counts));
      }
    }
  }
  for (const auto& [side, index] : one_sided_indices) {
    *samples[index].count *= ComputeRatioOfSums(side_ratios[side]).value_or(1);
  }
  return samples;
}

}  // namespace vinea
