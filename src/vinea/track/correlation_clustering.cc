#include "vinea/track/correlation_clustering.h"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>
#include <utility>

namespace vinea {

std::vector<std::vector<int>> SolveCorrelationClustering(int node_count,
                                                         std::span<const WeightedEdge> edges) {
  std::vector<std::vector<int>> clusters(node_count);
  for (int node = 0; node < node_count; ++node) clusters[node] = {node};
  std::vector<std::map<int, double>> adjacency(node_count);
  std::priority_queue<std::tuple<double, int, int>> queue;
  const auto add_weight = [&](int a, int b, double weight) {
    const double total = adjacency[b][a] = adjacency[a][b] += weight;
    if (total > 0) queue.emplace(total, std::min(a, b), std::max(a, b));
  };
  for (const auto& [first, second, weight] : edges) add_weight(first, second, weight);

  while (!queue.empty()) {
    const auto [weight, target, source] = queue.top();
    queue.pop();
    const auto edge = adjacency[target].find(source);
    // The queue keeps the entries that later contractions have outdated.
    if (edge == adjacency[target].end() || edge->second != weight) continue;
    clusters[target].append_range(std::exchange(clusters[source], {}));
    for (const auto& [neighbor, neighbor_weight] : std::exchange(adjacency[source], {})) {
      adjacency[neighbor].erase(source);
      if (neighbor != target) add_weight(target, neighbor, neighbor_weight);
    }
  }
  std::erase_if(clusters, [](const std::vector<int>& cluster) { return cluster.empty(); });
  for (std::vector<int>& cluster : clusters) std::ranges::sort(cluster);
  return clusters;
}

}  // namespace vinea
