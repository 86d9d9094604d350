#include "vinea/count/count_result.h"

#include <gmock/gmock.h>

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::Pair;

CountResult MakeResult(int count, double probability, const std::vector<double>& uncounted) {
  CountResult result{.uncounted_probabilities = uncounted};
  for (int id = 1; id <= count; ++id) {
    result.tracks.push_back({.id = id});
    result.bunches.push_back({.id = id, .probability = probability});
  }
  return result;
}

TEST(ComputeCountRange, GivesTheBinomialQuantilesForEqualProbabilities) {
  // The 2.5% and 97.5% quantiles of B(100, 0.5) and B(10000, 0.5).
  EXPECT_EQ(MakeResult(50, 0.5, std::vector(50, 0.5)).ComputeCountRange(), CountRange(40, 60));
  EXPECT_EQ(MakeResult(5000, 0.5, std::vector(5000, 0.5)).ComputeCountRange(),
            CountRange(4902, 5098));
}

TEST(ComputeCountRange, IncludesTheCountAndNeedsProbabilities) {
  EXPECT_EQ(MakeResult(0, 1, {}).ComputeCountRange(), CountRange(0, 0));
  EXPECT_EQ(MakeResult(3, 1, {0, 0.02}).ComputeCountRange(), CountRange(3, 3));
  EXPECT_EQ(MakeResult(3, 1, {0, 0.03}).ComputeCountRange(), CountRange(3, 4));
  EXPECT_EQ(MakeResult(100, 0.5, {}).ComputeCountRange(), CountRange(40, 100));
  EXPECT_FALSE(CountResult().ComputeCountRange());
}

TEST(CountResult, AppliesManualEditsToTheRangeAndTheClasses) {
  CountResult result = MakeResult(5, 1, {});
  result.bunches[0].probability = 0.5;
  result.bunches[1].probability = 0.5;
  result.classes = {"grape"};
  EXPECT_EQ(result.ComputeCountRange(), CountRange(3, 5));
  result.manual_edit = {.rejected_ids = {1}, .merged_ids = {{2, 4}}, .added_count = 10};
  EXPECT_EQ(result.ComputeCountRange(), CountRange(13, 13));
  EXPECT_THAT(result.CountByClass(), ElementsAre(Pair("grape", 13)));
  result.tracks[4].category = 1;
  EXPECT_THAT(result.CountByClass(), ElementsAre(Pair("grape", 2), Pair("1", 1)));
}

}  // namespace
}  // namespace vinea
