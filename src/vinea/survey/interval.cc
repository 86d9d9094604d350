#include "vinea/survey/interval.h"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace vinea {
namespace {

// The two-sided 95% quantile of Student's t-distribution, by bisection.
double ComputeStudentQuantile(double degrees_of_freedom) {
  // Eigen's series stops converging long after t has stopped changing.
  degrees_of_freedom = std::min(degrees_of_freedom, 1e4);
  double low = 1.9;
  double high = 12.8;
  for (int step = 0; step < 36; ++step) {
    const double t = (low + high) / 2;
    const double tail_probability = Eigen::numext::betainc(
        degrees_of_freedom / 2, 0.5, degrees_of_freedom / (degrees_of_freedom + t * t));
    (tail_probability > 0.05 ? low : high) = t;
  }
  return high;
}

RatioTerm SumTerms(std::span<const RatioTerm> terms) {
  RatioTerm sum;
  for (const RatioTerm& term : terms) {
    sum.numerator += term.numerator;
    sum.denominator += term.denominator;
  }
  return sum;
}

VarianceEstimate SumVariances(std::span<const VarianceEstimate> components, int power) {
  double variance = 0;
  double denominator = 0;
  for (const VarianceEstimate& component : components) {
    variance += component.variance;
    denominator += std::pow(component.variance, power) / component.degrees_of_freedom;
  }
  return {variance, denominator > 0 ? std::pow(variance, power) / denominator : 1};
}

}  // namespace

std::optional<double> ComputeRatioOfSums(std::span<const RatioTerm> terms) {
  const RatioTerm sum = SumTerms(terms);
  if (sum.denominator <= 0) return std::nullopt;
  return sum.numerator / sum.denominator;
}

std::optional<std::vector<double>> ComputeJackknifeInfluences(std::span<const RatioTerm> terms) {
  if (terms.size() < 2) return std::nullopt;
  const RatioTerm sum = SumTerms(terms);
  const double scale = std::sqrt(1 - 1 / static_cast<double>(terms.size()));
  std::vector<double> influences;
  influences.reserve(terms.size());
  for (const RatioTerm& term : terms) {
    const double log_ratio_change = std::log(1 - term.denominator / sum.denominator) -
                                    std::log(1 - term.numerator / sum.numerator);
    if (!std::isfinite(log_ratio_change)) return std::nullopt;
    influences.push_back(scale * log_ratio_change);
  }
  return influences;
}

double VarianceEstimate::ComputeHalfWidth() const {
  return ComputeStudentQuantile(degrees_of_freedom) * std::sqrt(variance);
}

VarianceEstimate SumCorrelatedVariances(std::span<const VarianceEstimate> components) {
  return SumVariances(components, 1);
}

VarianceEstimate SumIndependentVariances(std::span<const VarianceEstimate> components) {
  return SumVariances(components, 2);
}

Interval ComputeConfidenceInterval(double value, const VarianceEstimate& variance_estimate) {
  const double factor = std::exp(variance_estimate.ComputeHalfWidth());
  return {value / factor, value * factor};
}

}  // namespace vinea
