#include "vinea/survey/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "vinea/survey/samples.h"

namespace vinea {
namespace {

// One of the three ratios whose product is a block's yield, from the stretches that measure it.
struct Factor {
  std::vector<RatioTerm> terms;
  // The index of each term's stretch.
  std::vector<size_t> stretch_indices;
  // The sampled fraction of the block, for the finite population correction.
  double sampled_fraction = 0;

  void AddSample(size_t stretch, RatioTerm term, double fraction) {
    terms.push_back(term);
    stretch_indices.push_back(stretch);
    sampled_fraction = std::min(sampled_fraction + fraction, 1.0);
  }
  [[nodiscard]] int GetSampleCount() const { return static_cast<int>(terms.size()); }
};

// In the order of Measurement.
struct Factors {
  Factor density;
  Factor calibration;
  Factor mass;
  // The masses again, weighted by their stretches' counts.
  std::vector<RatioTerm> mass_by_bunch;
};

// If `extrapolator` is null, the edited counts are used unchanged.
Factors CollectFactors(const Block& block, const EditExtrapolator* extrapolator) {
  Factors factors;
  const std::vector<StretchSample> samples = CollectSamples(block, extrapolator);
  for (size_t i = 0; i < samples.size(); ++i) {
    const StretchSample& sample = samples[i];
    // Only a few of a stretch's bunches are weighed, so no finite population correction applies.
    if (sample.bunch_g) factors.mass.AddSample(i, {*sample.bunch_g, 1}, 0);
    if (!sample.count) continue;
    const double count = *sample.count;
    const double fraction = sample.length_m / block.length_m;
    factors.density.AddSample(i, {count, sample.length_m}, fraction);
    if (sample.hand_count)
      factors.calibration.AddSample(i, {1.0 * *sample.hand_count, count}, fraction);
    if (sample.bunch_g) factors.mass_by_bunch.push_back({count * *sample.bunch_g, count});
  }
  return factors;
}

std::optional<VarianceEstimate> EstimateJackknifeVariance(std::span<const RatioTerm> terms) {
  const auto influences = ComputeJackknifeInfluences(terms);
  if (!influences) return std::nullopt;
  return VarianceEstimate{
      std::inner_product(influences->begin(), influences->end(), influences->begin(), 0.0),
      static_cast<double>(terms.size() - 1)};
}

// The calibration factor from all hand counts of the survey.
struct PooledCalibration {
  std::optional<double> calibration_factor;
  // Of `calibration_factor` itself.
  double variance = 0;
  // The variance of one stretch's factor around the pooled one.
  std::optional<VarianceEstimate> stretch_variance;
  // The variance of the true factor of a block without a hand count.
  std::optional<VarianceEstimate> block_variance;
};

PooledCalibration PoolCalibration(std::span<const Factors> blocks) {
  std::vector<RatioTerm> by_stretch;
  std::vector<RatioTerm> by_block;
  for (const Factors& block : blocks) {
    if (block.calibration.terms.empty()) continue;
    RatioTerm& sum = by_block.emplace_back();
    for (const RatioTerm& term : block.calibration.terms) {
      by_stretch.push_back(term);
      sum = {sum.numerator + term.numerator, sum.denominator + term.denominator};
    }
  }
  PooledCalibration pooled{.calibration_factor = ComputeRatioOfSums(by_stretch)};
  const std::optional<VarianceEstimate> variance_estimate = EstimateJackknifeVariance(by_stretch);
  if (!variance_estimate) return pooled;
  const auto stretch_count = static_cast<double>(by_stretch.size());
  pooled.variance = variance_estimate->variance;
  pooled.stretch_variance = {variance_estimate->variance * stretch_count,
                             variance_estimate->degrees_of_freedom};
  // The between-block variance is the between-stretch variance, or the observed one if greater.
  pooled.block_variance = {variance_estimate->variance * (stretch_count + 1),
                           variance_estimate->degrees_of_freedom};
  if (const std::optional<VarianceEstimate> between_blocks = EstimateJackknifeVariance(by_block)) {
    const double variance = between_blocks->variance * static_cast<double>(by_block.size() + 1);
    if (variance > pooled.block_variance->variance) {
      pooled.variance = between_blocks->variance;
      pooled.block_variance = {variance, between_blocks->degrees_of_freedom};
    }
  }
  return pooled;
}

// Accumulates the variance of the logarithm of a product of factors.
class VarianceAccumulator {
 public:
  explicit VarianceAccumulator(size_t stretch_count) : influences_(stretch_count) {}

  // Returns false if `factor` has too few samples. A stretch's influences on all factors are summed
  // before squaring, which accounts for covariances such as that of density and occlusion.
  bool AddFactor(Measurement measurement, const Factor& factor) {
    const double unsampled_fraction = 1 - factor.sampled_fraction;
    const double sample_count = factor.GetSampleCount();
    // The stretch lengths may sum to the block length only up to rounding error.
    if (unsampled_fraction < 1e-9) return true;
    const auto influences = ComputeJackknifeInfluences(factor.terms);
    if (!influences) return false;
    max_sample_count_ = std::max(max_sample_count_, factor.GetSampleCount());
    double variance = 0;
    for (size_t i = 0; i < influences->size(); ++i) {
      influences_[factor.stretch_indices[i]] += std::sqrt(unsampled_fraction) * (*influences)[i];
      variance += unsampled_fraction * std::pow((*influences)[i], 2);
    }
    const double growth =
        (sample_count + SamplingRecommendation::kExtraStretchCount) / sample_count;
    const double projected_unsampled_fraction = std::max(0.0, 1 - growth * factor.sampled_fraction);
    components_.push_back({measurement,
                           {variance, sample_count - 1},
                           {variance / growth * projected_unsampled_fraction / unsampled_fraction,
                            growth * sample_count - 1}});
    return true;
  }

  // For a calibration factor whose variance is estimated from the pooled stretches.
  void AddPooledCalibration(const VarianceEstimate& current,
                            const VarianceEstimate& stretch_variance,
                            int calibration_sample_count) {
    const double sample_count =
        calibration_sample_count + SamplingRecommendation::kExtraStretchCount;
    components_.push_back({Measurement::kHandCount,
                           current,
                           {stretch_variance.variance / sample_count, sample_count - 1}});
    independent_variance_ += current.variance;
  }

  void AddBias(double log_bias) { independent_variance_ += log_bias * log_bias; }

  [[nodiscard]] VarianceEstimate GetTotalVariance() const {
    const VarianceEstimate independent = SumComponents(nullptr);
    const double joint = std::inner_product(influences_.begin(), influences_.end(),
                                            influences_.begin(), independent_variance_);
    // With two samples the factors are always perfectly correlated, so their errors must not
    // cancel.
    return {max_sample_count_ > 2 ? joint : std::max(joint, independent.variance),
            independent.degrees_of_freedom};
  }

  [[nodiscard]] std::optional<SamplingRecommendation> RecommendSampling(double value) const {
    const VarianceEstimate current = SumComponents(nullptr);
    if (current.variance <= 0) return std::nullopt;
    const Component& best = *std::ranges::min_element(
        components_, {},
        [&](const Component& component) { return SumComponents(&component).ComputeHalfWidth(); });
    VarianceEstimate projected = SumComponents(&best);
    projected.variance *= GetTotalVariance().variance / current.variance;
    return SamplingRecommendation{best.measurement, ComputeConfidenceInterval(value, projected)};
  }

 private:
  struct Component {
    Measurement measurement;
    VarianceEstimate current;
    // After kExtraStretchCount more samples of the measurement.
    VarianceEstimate projected;
  };

  [[nodiscard]] VarianceEstimate SumComponents(const Component* improved) const {
    std::vector<VarianceEstimate> variances;
    variances.reserve(components_.size());
    for (const Component& component : components_)
      variances.push_back(&component == improved ? component.projected : component.current);
    return SumCorrelatedVariances(variances);
  }

  std::vector<double> influences_;
  // The maximum over the factors.
  int max_sample_count_ = 0;
  // Variance that is independent of the block's own stretches.
  double independent_variance_ = 0;
  std::vector<Component> components_;
};

// Sums one quantity over the blocks.
class BlockSum {
 public:
  // Returns the block's own quantity.
  Quantity AddBlock(double value, const std::optional<VarianceEstimate>& variance_estimate,
                    CalibrationSource calibration_source) {
    sum_ = sum_.value_or(0) + value;
    if (calibration_source == CalibrationSource::kPooled) {
      pooled_sum_ += value;
      pooled_square_sum_ += value * value;
    }
    has_all_variances_ = has_all_variances_ && variance_estimate;
    if (!variance_estimate) return {value};
    variances_.push_back(
        {value * value * variance_estimate->variance, variance_estimate->degrees_of_freedom});
    return {value, ComputeConfidenceInterval(value, *variance_estimate)};
  }

  // The signed bias of a block's value, whose square is already in the block's variance.
  void AddBias(double bias) {
    bias_sum_ += bias;
    bias_square_sum_ += bias * bias;
  }

  [[nodiscard]] std::optional<Quantity> GetSum(const PooledCalibration& pooled) const {
    if (!sum_) return std::nullopt;
    if (!has_all_variances_) return Quantity{*sum_};
    if (*sum_ <= 0) return Quantity{0, Interval()};
    VarianceEstimate variance_estimate = SumIndependentVariances(variances_);
    // The pooled factor's error is common to the blocks that use it and those that contribute to
    // it.
    variance_estimate.variance +=
        pooled.variance * (pooled_sum_ * (2 * *sum_ - pooled_sum_) - pooled_square_sum_);
    // Biases of one sign add up before they are squared, unlike independent errors.
    variance_estimate.variance += std::max(0.0, bias_sum_ * bias_sum_ - bias_square_sum_);
    variance_estimate.variance /= *sum_ * *sum_;
    return Quantity{*sum_, ComputeConfidenceInterval(*sum_, variance_estimate)};
  }

 private:
  std::optional<double> sum_;
  double pooled_sum_ = 0;
  double pooled_square_sum_ = 0;
  double bias_sum_ = 0;
  double bias_square_sum_ = 0;
  bool has_all_variances_ = true;
  std::vector<VarianceEstimate> variances_;
};

bool AddCalibrationVariance(const Factor& calibration, CalibrationSource calibration_source,
                            const PooledCalibration& pooled, VarianceAccumulator& accumulator) {
  if (calibration_source == CalibrationSource::kPerBlock &&
      accumulator.AddFactor(Measurement::kHandCount, calibration))
    return true;
  if (!pooled.stretch_variance || ComputeRatioOfSums(calibration.terms) == 0) return false;
  // A variance cannot be estimated from one hand count.
  accumulator.AddPooledCalibration(calibration_source == CalibrationSource::kPerBlock
                                       ? *pooled.stretch_variance
                                       : *pooled.block_variance,
                                   *pooled.stretch_variance, calibration.GetSampleCount());
  return true;
}

BlockEstimate EstimateBlock(const Block& block, const Factors& factors,
                            const PooledCalibration& pooled, BlockSum& total_bunches,
                            BlockSum& total_kg) {
  BlockEstimate estimate{.filmed_sample_count = factors.density.GetSampleCount(),
                         .calibration_sample_count = factors.calibration.GetSampleCount(),
                         .mass_sample_count = factors.mass.GetSampleCount(),
                         .bunch_g = ComputeRatioOfSums(factors.mass.terms)};
  for (const RatioTerm& term : factors.density.terms) estimate.filmed_m += term.denominator;
  const std::optional<double> bunches_per_m = ComputeRatioOfSums(factors.density.terms);
  if (!bunches_per_m) return estimate;
  const std::optional<double> block_factor = ComputeRatioOfSums(factors.calibration.terms);
  estimate.calibration_source = block_factor                ? CalibrationSource::kPerBlock
                                : pooled.calibration_factor ? CalibrationSource::kPooled
                                                            : CalibrationSource::kUncalibrated;
  estimate.calibration_factor = block_factor ? block_factor : pooled.calibration_factor;
  const double bunches = estimate.calibration_factor.value_or(1) * *bunches_per_m * block.length_m;

  VarianceAccumulator accumulator(block.stretches.size());
  const auto get_variance = [&] {
    return estimate.missing_measurements.empty() ? std::optional(accumulator.GetTotalVariance())
                                                 : std::nullopt;
  };
  if (!accumulator.AddFactor(Measurement::kFilming, factors.density)) {
    estimate.missing_measurements.push_back(Measurement::kFilming);
  }
  if (!AddCalibrationVariance(factors.calibration, estimate.calibration_source, pooled,
                              accumulator)) {
    estimate.missing_measurements.push_back(Measurement::kHandCount);
  }
  estimate.bunches = total_bunches.AddBlock(bunches, get_variance(), estimate.calibration_source);
  if (estimate.missing_measurements.empty() && !estimate.bunch_g)
    estimate.recommendation = accumulator.RecommendSampling(bunches);

  if (!accumulator.AddFactor(Measurement::kWeighing, factors.mass)) {
    estimate.missing_measurements.push_back(Measurement::kWeighing);
  }
  if (!estimate.calibration_factor || !estimate.bunch_g) return estimate;
  const double yield_kg = bunches * *estimate.bunch_g / 1000;
  // The unweighted mean mass is biased if bunch mass correlates with bunch count.
  if (const std::optional<double> by_bunch = ComputeRatioOfSums(factors.mass_by_bunch)) {
    const double log_bias = std::log(*by_bunch / *estimate.bunch_g);
    accumulator.AddBias(log_bias);
    total_kg.AddBias(yield_kg * log_bias);
  }
  estimate.yield_kg = total_kg.AddBlock(yield_kg, get_variance(), estimate.calibration_source);
  if (estimate.missing_measurements.empty())
    estimate.recommendation = accumulator.RecommendSampling(yield_kg);
  return estimate;
}

std::vector<Factors> CollectFactors(std::span<const Block> blocks,
                                    const EditExtrapolator* extrapolator) {
  std::vector<Factors> factors;
  factors.reserve(blocks.size());
  for (const Block& block : blocks) factors.push_back(CollectFactors(block, extrapolator));
  return factors;
}

// Divides the totals by the area and the vine count of the blocks that they cover. Both are taken
// as exact, so the intervals scale with the values.
UnitYields ComputeUnitYields(std::span<const Block> blocks,
                             std::span<const BlockEstimate> estimates,
                             const std::optional<Quantity>& bunches,
                             const std::optional<Quantity>& yield_kg) {
  const auto divide = [&](const std::optional<Quantity>& total,
                          std::optional<Quantity> BlockEstimate::* member,
                          const auto& get_divisor) -> std::optional<Quantity> {
    if (!total) return std::nullopt;
    double divisor = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (!(estimates[i].*member)) continue;
      const std::optional<double> block_divisor = get_divisor(blocks[i]);
      if (!block_divisor) return std::nullopt;
      divisor += *block_divisor;
    }
    return *total / divisor;
  };
  const auto get_vine_count = [](const Block& block) {
    return block.vine_spacing_m.transform(
        [&](double spacing_m) { return block.length_m / spacing_m; });
  };
  const auto get_kg_at_one_t_per_ha = [](const Block& block) {
    return block.area_ha.transform([](double area_ha) { return 1000 * area_ha; });
  };
  return {.yield_t_per_ha = divide(yield_kg, &BlockEstimate::yield_kg, get_kg_at_one_t_per_ha),
          .bunches_per_vine = divide(bunches, &BlockEstimate::bunches, get_vine_count),
          .kg_per_vine = divide(yield_kg, &BlockEstimate::yield_kg, get_vine_count)};
}

}  // namespace

YieldEstimate EstimateYield(std::span<const Block> blocks) {
  const EditExtrapolator extrapolator(blocks);
  std::vector<Factors> factors = CollectFactors(blocks, &extrapolator);
  const PooledCalibration pooled = PoolCalibration(factors);
  // Without calibration nothing is corrected twice, and a lower bound must not be extrapolated.
  if (!pooled.calibration_factor) factors = CollectFactors(blocks, nullptr);

  YieldEstimate estimate{.is_partly_reviewed =
                             pooled.calibration_factor && extrapolator.IsExtrapolating()};
  BlockSum bunches;
  BlockSum yield_kg;
  for (size_t i = 0; i < blocks.size(); ++i) {
    BlockEstimate& block = estimate.blocks.emplace_back(
        EstimateBlock(blocks[i], factors[i], pooled, bunches, yield_kg));
    block.unit_yields =
        ComputeUnitYields(blocks.subspan(i, 1), {&block, 1}, block.bunches, block.yield_kg);
  }
  estimate.bunches = bunches.GetSum(pooled);
  estimate.yield_kg = yield_kg.GetSum(pooled);
  estimate.unit_yields =
      ComputeUnitYields(blocks, estimate.blocks, estimate.bunches, estimate.yield_kg);
  return estimate;
}

}  // namespace vinea
