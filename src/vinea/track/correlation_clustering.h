#pragma once

#include <span>
#include <vector>

namespace vinea {

struct WeightedEdge {
  int first = 0;
  int second = 0;
  // The log-odds that the two nodes belong to one cluster.
  double weight = 0;
};

// Greedy additive edge contraction (Keuper et al. 2015): merges the two clusters with the highest
// total weight between them, while that is positive. Each cluster is in ascending order, and so are
// their first nodes.
[[nodiscard]] std::vector<std::vector<int>> SolveCorrelationClustering(
    int node_count, std::span<const WeightedEdge> edges);

}  // namespace vinea
