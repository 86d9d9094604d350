#pragma once

// Named metrics, from which the table, the JSON and the page are all generated.

#include <span>
#include <string>
#include <vector>

#include "vinea/metrics/evaluation.h"

namespace vinea {

// The `format_version` of the JSON.
inline constexpr int kMetricsFormatVersion = 1;

// Cells of text. The first row is the heading, and the first column names the rows.
struct MetricsTable {
  std::string caption;
  std::vector<std::vector<std::string>> rows;
};

// With fractions as percentages.
[[nodiscard]] std::vector<MetricsTable> MakeMetricsTables(const DetectionMetrics& metrics,
                                                          const DetectionMetricsOptions& options);
[[nodiscard]] std::vector<MetricsTable> MakeMetricsTables(
    std::span<const SequenceMetrics> sequences);

// For a terminal.
[[nodiscard]] std::string FormatTables(std::span<const MetricsTable> tables);

[[nodiscard]] std::string FormatMetricsJson(const DetectionMetrics& metrics,
                                            const DetectionMetricsOptions& options);
// The top-level metrics are those of the only sequence, or of all combined.
[[nodiscard]] std::string FormatMetricsJson(std::span<const SequenceMetrics> sequences);

// The warnings of all sequences, prefixed by the sequence name if there are several.
[[nodiscard]] std::vector<std::string> CollectWarnings(std::span<const SequenceMetrics> sequences);

}  // namespace vinea
