#include "vinea/track/correlation_clustering.h"

#include <gtest/gtest.h>

namespace vinea {
namespace {

using Clusters = std::vector<std::vector<int>>;

TEST(SolveCorrelationClustering, SumsTheWeightsBetweenClusters) {
  const auto solve = [](double weight) {
    return SolveCorrelationClustering(
        4, std::vector<WeightedEdge>{{0, 2, 5}, {2, 3, 2}, {3, 0, weight}, {1, 3, -1}});
  };
  EXPECT_EQ(solve(-1.5), (Clusters{{0, 2, 3}, {1}}));
  EXPECT_EQ(solve(-2.5), (Clusters{{0, 2}, {1}, {3}}));
}

}  // namespace
}  // namespace vinea
