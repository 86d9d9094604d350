#include "vinea/survey/estimate.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "vinea/survey/estimate_text.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
constexpr std::nullopt_t kNone = std::nullopt;

FilmedStretch MakeStretch(double length_m, int count, std::optional<int> hand_count = kNone,
                          std::optional<double> bunch_g = kNone) {
  return {
      .length_m = length_m, .hand_count = hand_count, .bunch_g = bunch_g, .tally = Tally{count}};
}

// The example of docs/yield-estimation.md.
Block MakeNorthBlock() {
  return {"North",
          2000,
          {MakeStretch(10, 60, 78, 180), MakeStretch(10, 80, 96, 200), MakeStretch(10, 70, 91, 190),
           MakeStretch(20, 140, kNone, 210)}};
}

YieldEstimate EstimateBlocks(const std::vector<Block>& blocks) { return EstimateYield(blocks); }

TEST(EstimateYield, MatchesTheWorkedExample) {
  const BlockEstimate north = EstimateBlocks({MakeNorthBlock()}).blocks[0];
  // 265 / 210 = 1.2619; 350 / 50 m = 7 a metre; 1.2619 x 7 x 2000 m = 17,667 bunches of 195 g.
  EXPECT_EQ(north.calibration_source, CalibrationSource::kPerBlock);
  EXPECT_NEAR(*north.calibration_factor, 1.261905, 1e-6);
  EXPECT_NEAR(north.bunches->value, 17666.67, 0.01);
  EXPECT_NEAR(north.yield_kg->value, 3445.0, 1e-6);
  // Each stretch's influence on the density, the calibration factor and the mass, and their sum:
  //   -0.03001  0.00984 -0.02193 | -0.04209
  //    0.03110 -0.02410  0.00743 |  0.01443
  //    0        0.01232 -0.00737 |  0.00495
  //    0        0        0.02250 |  0.02250
  // The mass by bunch is 198.57 g, a bias of 0.01815. These five squares add up to 0.05329 squared.
  // The columns' squares are 0.00187, 0.00083 and 0.00110, with 3, 2 and 3 degrees of freedom,
  // which makes 2.704 and a t of 3.389. So the factor is exp(3.389 x 0.05329) = 1.1979.
  EXPECT_NEAR(north.yield_kg->interval->low, 2875.8, 0.1);
  EXPECT_NEAR(north.yield_kg->interval->high, 4126.8, 0.1);
}

TEST(EstimateYield, MatchesTheWorkedExampleInAgronomicUnits) {
  // 2000 m of rows, 2.5 m apart, are 0.5 ha. With vines 0.8 m apart they hold 2500 vines.
  Block north = MakeNorthBlock();
  north.area_ha = 0.5;
  north.vine_spacing_m = 0.8;
  const auto expect_quantity = [](const std::optional<Quantity>& quantity, double value, double low,
                                  double high) {
    EXPECT_NEAR(quantity.value().value, value, 1e-3);
    EXPECT_NEAR(quantity->interval.value().low, low, 1e-3);
    EXPECT_NEAR(quantity->interval->high, high, 1e-3);
  };
  const UnitYields yields = EstimateBlocks({north}).blocks[0].unit_yields;
  // 3445 kg, from 2875.8 to 4126.8.
  expect_quantity(yields.yield_t_per_ha, 6.89, 5.7516, 8.2536);
  expect_quantity(yields.kg_per_vine, 1.378, 1.1503, 1.6507);
  // 17,667 bunches. Without the mass, the summed influences above are -0.02017, 0.00700 and
  // 0.01232, which make 0.02465 with 2.600 degrees of freedom, a t of 3.478, and a factor
  // of 1.0895.
  expect_quantity(yields.bunches_per_vine, 7.0667, 6.486, 7.699);

  // The same crop on 1.5 ha, without a vine spacing: 6890 kg on 2 ha in all.
  Block south = MakeNorthBlock();
  south.area_ha = 1.5;
  const UnitYields total = EstimateBlocks({north, south}).unit_yields;
  EXPECT_NEAR(total.yield_t_per_ha.value().value, 3.445, 1e-9);
  EXPECT_FALSE(total.kg_per_vine || total.bunches_per_vine);
  EXPECT_FALSE(EstimateBlocks({north, MakeNorthBlock()}).unit_yields.yield_t_per_ha);
}

// The stretches of North(), whose east side shows 20% more than its counts and west side 20% fewer.
Block MakeTwoSidedNorth() {
  Block block{"North", 2000};
  for (FilmedStretch pass : MakeNorthBlock().stretches) {
    const int mean_count = pass.tally->raw_count;
    pass.stretch = std::to_string(mean_count);
    for (const auto& [side, percent] : {std::pair("east", 120), {"west", 80}}) {
      pass.side = side;
      pass.tally->raw_count = mean_count * percent / 100;
      block.stretches.push_back(pass);
    }
  }
  return block;
}

TEST(EstimateYield, TakesBothSidesOfAStretchAsOneSample) {
  const Block repeated = MakeTwoSidedNorth();
  Block measured_once = repeated;
  measured_once.stretches[0].hand_count.reset();
  measured_once.stretches[1].bunch_g.reset();
  Block one_sided = repeated;
  one_sided.stretches.pop_back();
  Block unreadable_side = repeated;
  unreadable_side.stretches[0].tally.reset();
  unreadable_side.stretches[1].hand_count.reset();
  for (const Block& block : {repeated, measured_once, one_sided, unreadable_side}) {
    const BlockEstimate estimate = EstimateBlocks({block}).blocks[0];
    EXPECT_THAT((std::array{estimate.filmed_sample_count, estimate.calibration_sample_count,
                            estimate.mass_sample_count}),
                ElementsAre(4, 3, 4));
    EXPECT_EQ(estimate.filmed_m, 50);
    EXPECT_NEAR(estimate.yield_kg->value, 3445.0, 1e-6);
    EXPECT_NEAR(estimate.yield_kg->interval->low, 2875.8, 0.1);
    EXPECT_NEAR(estimate.yield_kg->interval->high, 4126.8, 0.1);
  }
}

TEST(EstimateYield, PoolsCalibrationFactorButNotMass) {
  const YieldEstimate survey = EstimateBlocks(
      {MakeNorthBlock(), {"South", 1000, {MakeStretch(10, 41), MakeStretch(10, 43)}}});
  const BlockEstimate& south = survey.blocks[1];
  EXPECT_EQ(south.calibration_source, CalibrationSource::kPooled);
  EXPECT_NEAR(south.bunches->value, 265.0 / 210 * 4.2 * 1000, 1e-6);
  EXPECT_TRUE(south.bunches->interval);
  EXPECT_FALSE(south.yield_kg);
  EXPECT_THAT(GetEstimateNotes(south),
              ElementsAre(HasSubstr("borrows the survey's correction of 1.26"),
                          HasSubstr("no kilograms"), HasSubstr("would narrow")));
  EXPECT_NEAR(survey.yield_kg->value, 3445, 1e-6);
  EXPECT_THAT(GetEstimateNotes(survey), ElementsAre(HasSubstr("only 1 of the 2 blocks")));
}

TEST(EstimateYield, ReturnsVisibleCountWithoutHandCount) {
  const YieldEstimate survey = EstimateBlocks(
      {{"A", 100, {MakeStretch(10, 40, kNone, 200), MakeStretch(10, 50, kNone, 180)}}});
  EXPECT_FALSE(survey.yield_kg || survey.blocks[0].yield_kg || survey.blocks[0].calibration_factor);
  EXPECT_EQ(FormatEstimate(survey).ToString(), "450 visible bunches");
  EXPECT_THAT(GetEstimateNotes(survey.blocks[0]), ElementsAre(HasSubstr("lower bound")));
}

TEST(EstimateYield, ReportsMeasurementsWithTooFewSamples) {
  const BlockEstimate one = EstimateBlocks({{"A", 100, {MakeStretch(10, 40, 50, 200)}}}).blocks[0];
  EXPECT_DOUBLE_EQ(one.yield_kg->value, 100);
  EXPECT_FALSE(one.yield_kg->interval || one.bunches->interval);
  EXPECT_THAT(one.missing_measurements,
              ElementsAre(Measurement::kFilming, Measurement::kHandCount, Measurement::kWeighing));
  EXPECT_THAT(GetEstimateNotes(one), ElementsAre(HasSubstr("Too few samples")));

  const BlockEstimate one_mass =
      EstimateBlocks({{"A", 100, {MakeStretch(10, 40, 50, 200), MakeStretch(10, 45, 60)}}})
          .blocks[0];
  EXPECT_TRUE(one_mass.bunches->interval);
  EXPECT_FALSE(one_mass.yield_kg->interval);
  EXPECT_THAT(one_mass.missing_measurements, ElementsAre(Measurement::kWeighing));
}

TEST(EstimateYield, ExcludesUnreadableStretchAndItsLength) {
  Block north = MakeNorthBlock();
  north.stretches.push_back({.length_m = 500, .hand_count = 3000});
  const YieldEstimate survey =
      EstimateBlocks({north, {"Lost", 100, {{.length_m = 10, .bunch_g = 100}}}});
  EXPECT_NEAR(survey.blocks[0].yield_kg->value, 3445, 1e-6);
  EXPECT_EQ(survey.blocks[1].calibration_source, CalibrationSource::kNoData);
  EXPECT_FALSE(survey.blocks[1].bunches);
}

TEST(EstimateYield, HasZeroVarianceForFullySampledBlock) {
  const Quantity bunches =
      *EstimateBlocks({{"A", 0.3, {MakeStretch(0.1, 40, 50), MakeStretch(0.2, 20, 33)}}})
           .blocks[0]
           .bunches;
  EXPECT_DOUBLE_EQ(bunches.interval->low, 83);
  EXPECT_DOUBLE_EQ(bunches.interval->high, 83);
}

TEST(EstimateYield, IgnoresErrorCancellationWithTwoSamples) {
  const BlockEstimate estimate =
      EstimateBlocks({{"A", 1000, {MakeStretch(10, 40, 50, 250), MakeStretch(10, 50, 62, 200)}}})
          .blocks[0];
  EXPECT_GT(estimate.yield_kg->interval->high, 4 * estimate.yield_kg->value);
  EXPECT_THAT(GetEstimateNotes(estimate)[0], HasSubstr("too few"));
}

TEST(EstimateYield, RecommendsMeasurementWithMaxVariance) {
  const auto recommend_measurement = [](int count_step, int hand_step, double mass_step) {
    Block block{"A", 5000};
    for (const int sign : {1, -1, -1, 1}) {
      const int count = 100 + sign * count_step;
      block.stretches.push_back(
          MakeStretch(10, count, count + sign * hand_step, 200 + sign * mass_step));
    }
    const BlockEstimate estimate = EstimateBlocks({block}).blocks[0];
    EXPECT_LT(estimate.recommendation->interval.high, estimate.yield_kg->interval->high);
    return estimate.recommendation->measurement;
  };
  EXPECT_EQ(recommend_measurement(30, 2, 4), Measurement::kFilming);
  EXPECT_EQ(recommend_measurement(2, 30, 4), Measurement::kHandCount);
  EXPECT_EQ(recommend_measurement(2, 2, 60), Measurement::kWeighing);
}

// The recall is 80% everywhere, and the hand counts are exact.
TEST(EstimateYield, IsInvariantToWhichStretchesAreEdited) {
  for (unsigned edit_mask = 0; edit_mask < 16; ++edit_mask) {
    Block block{"A",
                400,
                {MakeStretch(10, 40, 50), MakeStretch(10, 80, 100), MakeStretch(10, 60),
                 MakeStretch(10, 20)}};
    for (size_t i = 0; i < 4; ++i) {
      Tally& tally = *block.stretches[i].tally;
      if ((edit_mask >> i & 1U) == 0) continue;
      tally.removed_count = tally.raw_count / 20;
      tally.added_count = *tally.removed_count + tally.raw_count / 4;
    }
    const YieldEstimate survey = EstimateBlocks({block});
    EXPECT_NEAR(survey.bunches->value, 2500, 1e-6) << edit_mask;
    EXPECT_EQ(survey.is_partly_reviewed, edit_mask != 0 && edit_mask != 15);
  }
}

TEST(EstimateYield, UsesEditedCountsWhenAllAreReviewed) {
  Block north = MakeNorthBlock();
  for (FilmedStretch& stretch : north.stretches) stretch.tally->removed_count = 0;
  north.stretches[3].tally->removed_count = 35;
  EXPECT_NEAR(EstimateBlocks({north}).yield_kg->value, 3445 * 0.9, 1e-6);

  Block visible{"A", 20, {MakeStretch(10, 40), MakeStretch(10, 40)}};
  visible.stretches[0].tally->added_count = 7;
  EXPECT_DOUBLE_EQ(EstimateBlocks({visible}).bunches->value, 87);
}

TEST(EstimateYield, ReturnsValidIntervalsForRandomSamples) {
  std::mt19937 rng(1);
  const auto sample_below = [&](unsigned limit) { return static_cast<int>(rng() % limit); };
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<Block> blocks(1 + sample_below(3));
    for (Block& block : blocks) {
      for (int i = sample_below(4); i >= 0; --i) {
        FilmedStretch& stretch = block.stretches.emplace_back(
            MakeStretch(1 + sample_below(3), sample_below(3) * sample_below(9)));
        if (sample_below(2) == 0) stretch.hand_count = sample_below(3) * sample_below(9);
        if (sample_below(2) == 0) stretch.bunch_g = 100 + sample_below(2) * 50;
        if (sample_below(4) == 0)
          stretch.tally->removed_count = sample_below(stretch.tally->raw_count + 1);
        if (sample_below(4) == 0) stretch.tally->added_count = sample_below(3);
        if (sample_below(9) == 0) stretch.tally.reset();
        block.length_m += stretch.length_m + sample_below(2) * 50;
      }
    }
    const YieldEstimate survey = EstimateBlocks(blocks);
    std::vector quantities = {survey.bunches, survey.yield_kg};
    for (const BlockEstimate& block : survey.blocks) {
      quantities.insert(quantities.end(), {block.bunches, block.yield_kg});
      const auto& primary_quantity = block.yield_kg ? block.yield_kg : block.bunches;
      if (!primary_quantity || !primary_quantity->interval) {
        ASSERT_FALSE(GetEstimateNotes(block).empty()) << trial;
      }
    }
    for (const std::optional<Quantity>& quantity : quantities) {
      if (!quantity) continue;
      const Interval interval = quantity->interval.value_or(Interval{0, quantity->value});
      ASSERT_TRUE(0 <= interval.low && interval.low <= quantity->value &&
                  quantity->value <= interval.high && std::isfinite(interval.high))
          << trial;
    }
  }
}

TEST(VarianceEstimate, HalfWidthMatchesStudentQuantiles) {
  for (const auto& [degrees_of_freedom, t] :
       {std::pair(1.0, 12.7062), {2, 4.3027}, {3, 3.1824}, {19, 2.0930}, {1e9, 1.96}}) {
    EXPECT_NEAR((VarianceEstimate{4, degrees_of_freedom}.ComputeHalfWidth()), 2 * t, 1e-3)
        << degrees_of_freedom;
  }
}

TEST(FormatRounded, KeepsThreeSignificantDigits) {
  EXPECT_EQ(FormatRounded(1234567), "1,230,000");
  EXPECT_EQ(FormatRounded(999.6), "1,000");
  EXPECT_EQ(FormatRounded(12.34), "12.3");
  EXPECT_EQ(FormatRounded(1.378), "1.38");
  EXPECT_EQ(FormatRounded(12.34, true), "12");
  EXPECT_EQ(FormatRounded(0, true), "0");
}

}  // namespace
}  // namespace vinea
