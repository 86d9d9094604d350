#pragma once

#include <optional>
#include <span>
#include <vector>

namespace vinea {

// One sample's contribution to a ratio of sums.
struct RatioTerm {
  double numerator = 0;
  double denominator = 0;
};

// Returns nullopt if the denominators sum to 0.
[[nodiscard]] std::optional<double> ComputeRatioOfSums(std::span<const RatioTerm> terms);

// Jackknife influences of the terms on the logarithm of the ratio, scaled so that their squares sum
// to its variance. Returns nullopt if the ratio is 0 or undefined without one of the terms.
[[nodiscard]] std::optional<std::vector<double>> ComputeJackknifeInfluences(
    std::span<const RatioTerm> terms);

// An estimate of the variance of a logarithm.
struct VarianceEstimate {
  double variance = 0;
  // At least 1.
  double degrees_of_freedom = 1;

  // Half the width of the logarithm's 95% interval.
  [[nodiscard]] double ComputeHalfWidth() const;
};

// Sums variances that were estimated from the same samples, and so tend to be underestimated
// together. The degrees of freedom are weighted by each variance fraction, not by its square.
[[nodiscard]] VarianceEstimate SumCorrelatedVariances(std::span<const VarianceEstimate> components);

// Sums variances from independent samples, with Welch-Satterthwaite degrees of freedom.
[[nodiscard]] VarianceEstimate SumIndependentVariances(
    std::span<const VarianceEstimate> components);

struct Interval {
  double low = 0;
  double high = 0;
};

[[nodiscard]] Interval ComputeConfidenceInterval(double value,
                                                 const VarianceEstimate& variance_estimate);

}  // namespace vinea
