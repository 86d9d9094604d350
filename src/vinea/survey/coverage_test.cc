// Simulated blocks with known yields. Each test prints the interval's empirical coverage.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <span>

#include "vinea/survey/estimate.h"

namespace vinea {
namespace {

// Each sigma is the standard deviation of a logarithm. Correlations are with a stretch's vigor.
struct VineyardParameters {
  const char* name = "ordinary";
  // In a stretch of the median length.
  double bunches = 60;
  double vigor_sigma = 0.3;
  // The probability that most vines of a stretch are missing.
  double gap_probability = 0.03;
  double visible_fraction = 0.7;
  double visibility_sigma = 0.1;
  double visibility_correlation = -0.5;
  double mass_sigma = 0.15;
  double mass_correlation = 0.4;
  double filmed_fraction = 0.1;
};

const std::vector<VineyardParameters> kVineyards = {
    {},
    {.name = "even",
     .bunches = 150,
     .vigor_sigma = 0.08,
     .gap_probability = 0,
     .visibility_sigma = 0.15},
    {.name = "patchy", .vigor_sigma = 0.6, .gap_probability = 0.1},
    {.name = "leafy", .bunches = 25, .visible_fraction = 0.4, .visibility_sigma = 0.25},
    {.name = "vigorous",
     .visibility_correlation = -0.7,
     .mass_sigma = 0.25,
     .mass_correlation = 0.8},
    {.name = "overcropped", .visibility_correlation = 0.6, .mass_correlation = -0.6},
    {.name = "mostly filmed", .filmed_fraction = 0.8},
};

struct SamplingPlan {
  int filmed_sample_count;
  int calibration_sample_count;
  int mass_sample_count;
};

// Adds a block to `blocks`, and returns its true yield. Only some of its stretches are sampled.
double SimulateBlock(const VineyardParameters& vineyard, const SamplingPlan& plan, cv::RNG& rng,
                     std::vector<Block>& blocks) {
  // Counting noise, close to binomial.
  const auto sample_count = [&](double mean, double variance) {
    return std::max(0, cvRound(mean + rng.gaussian(std::sqrt(variance))));
  };
  Block& block = blocks.emplace_back();
  double yield_kg = 0;
  for (int i = 0; i < cvRound(plan.filmed_sample_count / vineyard.filmed_fraction); ++i) {
    const double vigor = rng.gaussian(1);
    const auto sample_correlated = [&](double correlation) {
      return correlation * vigor + rng.gaussian(std::sqrt(1 - correlation * correlation));
    };
    const double length = std::exp(rng.gaussian(0.3));
    const double expected = vineyard.bunches * length * std::exp(vineyard.vigor_sigma * vigor) *
                            (rng.uniform(0.0, 1.0) < vineyard.gap_probability ? 0.25 : 1);
    const int bunches = sample_count(expected, expected);
    const double bunch_g =
        150 * std::exp(vineyard.mass_sigma * sample_correlated(vineyard.mass_correlation));
    block.length_m += 10 * length;
    yield_kg += bunches * bunch_g / 1000;
    if (i >= plan.filmed_sample_count) continue;

    const double hidden_fraction = 1 - vineyard.visible_fraction;
    const double odds = vineyard.visible_fraction / hidden_fraction *
                        std::exp(vineyard.visibility_sigma / hidden_fraction *
                                 sample_correlated(vineyard.visibility_correlation));
    const double detection_probability = odds / (1 + odds);
    const int false_positive_count = sample_count(0.05 * bunches, 0.05 * bunches);
    FilmedStretch& stretch = block.stretches.emplace_back(FilmedStretch{
        .length_m = 10 * length,
        .tally = Tally{sample_count(bunches * detection_probability,
                                    bunches * detection_probability * (1 - detection_probability)) +
                       false_positive_count}});
    // Hand counts have a 3% error. The mass is the mean of 20 bunches with a 40% standard
    // deviation.
    if (i < plan.calibration_sample_count)
      stretch.hand_count = sample_count(bunches, std::pow(0.03 * bunches, 2));
    if (i < plan.mass_sample_count)
      stretch.bunch_g = bunch_g * (1 + rng.gaussian(0.4 / std::sqrt(20)));
  }
  return yield_kg;
}

// Returns false if there is no interval.
bool IntervalContains(const std::optional<Quantity>& yield_kg, double true_yield_kg) {
  return yield_kg && yield_kg->interval && yield_kg->interval->low <= true_yield_kg &&
         true_yield_kg <= yield_kg->interval->high;
}

constexpr int kTrialCount = 4000;

void ExpectCoverage(const std::string& description, int covered_count, double min_percent = 92,
                    double max_percent = 98) {
  const double percent = 100.0 * covered_count / kTrialCount;
  fmt::print("{:<64}{:.1f}%\n", description, percent);
  EXPECT_TRUE(min_percent <= percent && percent <= max_percent) << description << ": " << percent;
}

void ExpectBlockCoverage(const SamplingPlan& plan, double max_percent = 98) {
  for (const VineyardParameters& vineyard : kVineyards) {
    cv::RNG rng(1);
    int covered_count = 0;
    for (int trial = 0; trial < kTrialCount; ++trial) {
      std::vector<Block> blocks;
      const double true_yield_kg = SimulateBlock(vineyard, plan, rng, blocks);
      covered_count +=
          IntervalContains(EstimateYield(blocks).blocks[0].yield_kg, true_yield_kg) ? 1 : 0;
    }
    ExpectCoverage(
        fmt::format("{} filmed, {} counted, {} weighed; {}", plan.filmed_sample_count,
                    plan.calibration_sample_count, plan.mass_sample_count, vineyard.name),
        covered_count, 92, max_percent);
  }
}

TEST(Coverage, WithFourStretches) { ExpectBlockCoverage({4, 4, 4}); }
TEST(Coverage, WithEightStretches) { ExpectBlockCoverage({8, 4, 4}); }
TEST(Coverage, WithTwentyStretches) { ExpectBlockCoverage({20, 4, 4}); }
TEST(Coverage, WithManySamples) { ExpectBlockCoverage({20, 8, 20}); }

// Two samples estimate the variance poorly, so the interval may be conservative.
TEST(Coverage, IsConservativeWithTwoSamples) { ExpectBlockCoverage({4, 2, 2}, 100); }

// The last block has too few hand counts of its own, and the visible fraction differs by block.
TEST(Coverage, IsConservativeWithPooledCalibration) {
  struct Case {
    int calibrated_block_count;
    int own_hand_counts;
    double canopy_sigma;
  };
  for (const auto [calibrated_block_count, own_hand_counts, canopy_sigma] :
       {Case{1, 0, 0}, {1, 0, 0.1}, {3, 0, 0.1}, {3, 0, 0.25}, {1, 1, 0.1}, {3, 4, 0.1}}) {
    cv::RNG rng(1);
    int covered_count = 0;
    int total_covered_count = 0;
    for (int trial = 0; trial < kTrialCount; ++trial) {
      std::vector<Block> blocks;
      double true_yield_kg = 0;
      double total = 0;
      for (int i = 0; i <= calibrated_block_count; ++i) {
        const double visible_fraction = std::min(0.6 * std::exp(rng.gaussian(canopy_sigma)), 0.9);
        true_yield_kg =
            SimulateBlock({.visible_fraction = visible_fraction},
                          {8, i < calibrated_block_count ? 4 : own_hand_counts, 4}, rng, blocks);
        total += true_yield_kg;
      }
      const YieldEstimate survey = EstimateYield(blocks);
      covered_count += IntervalContains(survey.blocks.back().yield_kg, true_yield_kg) ? 1 : 0;
      total_covered_count += IntervalContains(survey.yield_kg, total) ? 1 : 0;
    }
    const std::string description =
        fmt::format("{} counted, beside {} blocks; canopies differ by {}", own_hand_counts,
                    calibrated_block_count, canopy_sigma);
    ExpectCoverage(description, covered_count, 92, 100);
    ExpectCoverage(description + "; total", total_covered_count, 92, 100);
  }
}

struct BlockLayout {
  int block_count;
  // Of each block's length to that of the one before.
  double length_ratio;
  // Every stretch is counted by hand and weighed.
  int min_stretch_count;
  int max_stretch_count;
};

// All blocks are of one kind of vineyard, so their biases do not cancel.
void ExpectTotalCoverage(const VineyardParameters& vineyard, const BlockLayout& layout,
                         int trial_count) {
  cv::RNG rng(1);
  int covered_count = 0;
  for (int trial = 0; trial < trial_count; ++trial) {
    std::vector<Block> blocks;
    double true_total_kg = 0;
    for (int i = 0; i < layout.block_count; ++i) {
      const int stretch_count = rng.uniform(layout.min_stretch_count, layout.max_stretch_count + 1);
      const double scale = std::pow(layout.length_ratio, i);
      true_total_kg +=
          scale *
          SimulateBlock(vineyard, {stretch_count, stretch_count, stretch_count}, rng, blocks);
      blocks.back().length_m *= scale;
    }
    covered_count += IntervalContains(EstimateYield(blocks).yield_kg, true_total_kg) ? 1 : 0;
  }
  ExpectCoverage(fmt::format("{} blocks of {} to {} stretches, length ratio {}; {}",
                             layout.block_count, layout.min_stretch_count, layout.max_stretch_count,
                             layout.length_ratio, vineyard.name),
                 covered_count * kTrialCount / trial_count, 92, 100);
}

TEST(Coverage, OfTheTotalOfSmallUnequalBlocks) {
  for (const BlockLayout& layout : {BlockLayout{2, 3, 2, 4}, {2, 3, 4, 4}, {4, 2, 2, 4}}) {
    // The last kind is left out: its blocks cannot be lengthened and stay mostly filmed.
    for (const VineyardParameters& vineyard : std::span(kVineyards).first(kVineyards.size() - 1)) {
      ExpectTotalCoverage(vineyard, layout, 2000);
    }
  }
}

// Sampling errors average out over many blocks, and the bias of the mean mass does not.
TEST(Coverage, OfTheTotalOfManyBlocksWithOneBias) {
  const auto vigorous =
      std::ranges::find(kVineyards, std::string_view("vigorous"), &VineyardParameters::name);
  ExpectTotalCoverage(*vigorous, {40, 1.03, 4, 4}, 1000);
}

}  // namespace
}  // namespace vinea
