#pragma once

#include <map>
#include <string>

#include "vinea/metrics/tracking_metrics.h"

namespace vinea::benchmark {

// A table of the count error, HOTA and IDF1: for each component of the sequences' names, such as
// "pergola" or "cut", and then for all sequences. Count errors are means over sequences.
[[nodiscard]] std::string FormatSummary(
    const std::map<std::string, TrackingMetrics>& metrics_by_sequence);

}  // namespace vinea::benchmark
