#pragma once

#include <algorithm>
#include <vector>

namespace vinea {

// The 80th percentile of inverse depths or parallaxes, which must not be empty. Baselines are
// measured relative to the vines' depth, regardless of how much distant ground is visible.
[[nodiscard]] inline double ComputeNearPointQuantile(std::vector<double> inverse_depths) {
  const auto rank = inverse_depths.begin() + std::ssize(inverse_depths) * 4 / 5;
  std::ranges::nth_element(inverse_depths, rank);
  return *rank;
}

}  // namespace vinea
