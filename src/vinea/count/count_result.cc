#include "vinea/count/count_result.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace vinea {
namespace {

// The central 95% of the number of successes in independent trials.
CountRange ComputePoissonBinomialRange(const std::vector<double>& probabilities) {
  constexpr double kTailProbability = 0.025;
  // Dropping the negligible tails keeps the time near linear in the number of trials.
  const auto is_significant = [](double probability) { return probability > 1e-12; };
  // Element i is the probability of `first` + i successes.
  std::vector<double> distribution = {1};
  ptrdiff_t first = 0;
  for (const double probability : probabilities) {
    distribution.push_back(0);
    for (size_t i = distribution.size() - 1; i > 0; --i) {
      distribution[i] += probability * (distribution[i - 1] - distribution[i]);
    }
    distribution.front() *= 1 - probability;
    while (!is_significant(distribution.back())) distribution.pop_back();
    const auto begin = std::ranges::find_if(distribution, is_significant);
    first += begin - distribution.begin();
    distribution.erase(distribution.begin(), begin);
  }
  std::partial_sum(distribution.begin(), distribution.end(), distribution.begin());
  const auto get_quantile = [&](double level) {
    return static_cast<int>(first +
                            (std::ranges::lower_bound(distribution, level) - distribution.begin()));
  };
  return {get_quantile(kTailProbability), get_quantile(1 - kTailProbability)};
}

std::vector<std::vector<int>> GetRemainingIds(const CountResult& result) {
  return GroupRemainingIds(static_cast<int>(result.tracks.size()), result.manual_edit);
}

}  // namespace

int CountResult::GetCount() const {
  return ComputeEditedCount(static_cast<int>(tracks.size()), manual_edit);
}

std::optional<CountRange> CountResult::ComputeCountRange() const {
  if (!uncounted_probabilities) return std::nullopt;
  std::vector<double> probabilities = *uncounted_probabilities;
  for (const BunchRecord& bunch : GetEditedBunches()) probabilities.push_back(bunch.probability);
  const auto [low, high] = ComputePoissonBinomialRange(probabilities);
  const int added_count = manual_edit.added_count.value_or(0);
  const int count = GetCount();
  return CountRange{std::min(low + added_count, count), std::max(high + added_count, count)};
}

std::vector<std::pair<std::string, int>> CountResult::CountByClass() const {
  std::map<int, int> counts;
  for (int category = 0; category < std::ssize(classes); ++category) counts[category] = 0;
  for (const std::vector<int>& ids : GetRemainingIds(*this)) {
    ++counts[tracks[ids.front() - 1].category];
  }
  if (counts.size() == 1) counts.begin()->second = GetCount();
  std::vector<std::pair<std::string, int>> named_counts;
  named_counts.reserve(counts.size());
  for (const auto& [category, count] : counts) {
    named_counts.emplace_back(GetClassName(category), count);
  }
  return named_counts;
}

std::vector<Track> CountResult::GetEditedTracks() const {
  return MergeTracks(tracks, GetRemainingIds(*this));
}

std::vector<BunchRecord> CountResult::GetEditedBunches() const {
  std::vector<BunchRecord> edited_bunches;
  for (const std::vector<int>& ids : GetRemainingIds(*this)) {
    BunchRecord& bunch = edited_bunches.emplace_back(bunches.at(ids.front() - 1));
    for (const int id : ids) {
      bunch.probability = std::max(bunch.probability, bunches.at(id - 1).probability);
    }
  }
  return edited_bunches;
}

std::string CountResult::GetClassName(int category) const {
  return category >= 0 && category < std::ssize(classes) ? classes[category]
                                                         : std::to_string(category);
}

}  // namespace vinea
