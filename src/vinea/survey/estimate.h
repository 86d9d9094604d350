#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vinea/survey/interval.h"
#include "vinea/survey/stretch.h"

namespace vinea {

// The source of a block's calibration factor for occluded bunches.
enum class CalibrationSource : uint8_t {
  // None of its videos could be read.
  kNoData,
  // The survey has no hand count: the bunches are the visible ones, a lower bound.
  kUncalibrated,
  // From the hand counts of the whole survey.
  kPooled,
  kPerBlock,
};

enum class Measurement : uint8_t { kFilming, kHandCount, kWeighing };

// The additional sampling that would narrow a block's interval most.
struct SamplingRecommendation {
  // The number of additional stretches assumed; a single one has little effect.
  static constexpr int kExtraStretchCount = 3;
  Measurement measurement = Measurement::kFilming;
  // The projected interval of the yield, or of the bunch count if there is no mass.
  Interval interval;
};

struct Quantity {
  double value = 0;
  // The 95% confidence interval; nullopt if there are too few samples.
  std::optional<Interval> interval;

  [[nodiscard]] Quantity operator/(double divisor) const {
    if (!interval) return {value / divisor};
    return {value / divisor, Interval{interval->low / divisor, interval->high / divisor}};
  }
};

// Each is nullopt without the area or the vine spacing that it needs.
struct UnitYields {
  std::optional<Quantity> yield_t_per_ha;
  std::optional<Quantity> bunches_per_vine;
  std::optional<Quantity> kg_per_vine;
};

struct BlockEstimate {
  CalibrationSource calibration_source = CalibrationSource::kNoData;
  // These exclude unreadable stretches, except `mass_sample_count`.
  int filmed_sample_count = 0;
  int calibration_sample_count = 0;
  int mass_sample_count = 0;
  double filmed_m = 0;
  std::optional<double> calibration_factor;
  std::optional<double> bunch_g;
  std::optional<Quantity> bunches;
  std::optional<Quantity> yield_kg;
  UnitYields unit_yields;
  // The measurements with too few samples for the yield and its interval.
  std::vector<Measurement> missing_measurements;
  // The measurement that would narrow the interval most, if there is an interval.
  std::optional<SamplingRecommendation> recommendation;
};

struct YieldEstimate {
  // One for each block.
  std::vector<BlockEstimate> blocks;
  // Each is the sum over the blocks that have one.
  std::optional<Quantity> bunches;
  std::optional<Quantity> yield_kg;
  // Over the same blocks as the sums.
  UnitYields unit_yields;
  // Only some stretches have manual edits; see EditExtrapolator.
  bool is_partly_reviewed = false;
};

// For each block: bunches = calibration factor x count / filmed length x block length, and yield =
// bunches x mean mass. Lengths and masses must be positive. docs/yield-estimation.md explains the
// intervals.
[[nodiscard]] YieldEstimate EstimateYield(std::span<const Block> blocks);

}  // namespace vinea
