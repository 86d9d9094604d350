#include "benchmarks/counting/summary.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <string_view>
#include <utility>

namespace vinea::benchmark {

std::string FormatSummary(const std::map<std::string, TrackingMetrics>& metrics_by_sequence) {
  constexpr int kComponentCount = 3;
  struct Totals {
    int sequence_count = 0;
    double absolute_error_sum = 0;
    double error_sum = 0;
    TrackingMetrics metrics;
  };
  // The key is the component's index in the name, and its text.
  std::map<std::pair<int, std::string>, Totals> groups;
  for (const auto& [name, metrics] : metrics_by_sequence) {
    const auto add_to_group = [&](int index, std::string_view text) {
      Totals& totals = groups[{index, std::string(text)}];
      ++totals.sequence_count;
      totals.absolute_error_sum += std::abs(metrics.ComputeCountError());
      totals.error_sum += metrics.ComputeCountError();
      totals.metrics += metrics;
    };
    for (int index = 0;
         const auto component : name | std::views::split('-') | std::views::take(kComponentCount)) {
      add_to_group(index++, std::string_view(component));
    }
    add_to_group(kComponentCount, "all");
  }
  std::string table = "Group      Sequences  True  Count  Abs. error     Bias  HOTA  IDF1\n";
  for (const auto& [key, totals] : groups) {
    table += fmt::format("{:10} {:9} {:5} {:6} {:10.1f}% {:+7.1f}% {:5.1f} {:5.1f}\n", key.second,
                         totals.sequence_count, totals.metrics.true_count, totals.metrics.count,
                         100 * totals.absolute_error_sum / totals.sequence_count,
                         100 * totals.error_sum / totals.sequence_count,
                         100 * totals.metrics.ComputeHota(), 100 * totals.metrics.ComputeIdf1());
  }
  return table;
}

}  // namespace vinea::benchmark
