#include "vinea/report/count_summary.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "vinea/core/json.h"

namespace vinea {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

// Null for nullopt.
Json RoundToThousandths(std::optional<double> value) {
  return value ? Json(std::round(*value * 1000) / 1000) : Json();
}

}  // namespace

std::string FormatSummaryJson(const CountResult& result) {
  const std::optional<CountRange> range = result.ComputeCountRange();
  Json class_counts = Json::object();
  for (const auto& [name, count] : result.CountByClass()) {
    class_counts[name] = class_counts.value(name, 0) + count;
  }
  std::vector<std::string> warnings = result.read_errors;
  warnings.append_range(result.warnings);
  const Json json = {{"format_version", kFormatVersion},
                     {"count", result.GetCount()},
                     {"count_low", range ? Json(range->low) : Json()},
                     {"count_high", range ? Json(range->high) : Json()},
                     {"count_by_class", class_counts},
                     {"frames", result.decoded_frame_count},
                     {"last_frame", result.last_frame},
                     {"warnings", warnings},
                     {"video", result.video},
                     {"duration_s", RoundToThousandths(result.duration_s)},
                     {"start_s", RoundToThousandths(result.start_s)},
                     {"end_s", RoundToThousandths(result.end_s)},
                     {"length_m", RoundToThousandths(result.length_m)},
                     {"detector", result.detector},
                     {"score_threshold", RoundToThousandths(result.score_threshold)},
                     {"left_out_behind", result.background_bunches.size()},
                     {"position_unit", "usual distance from camera to fruit"},
                     {"position_unit_m", RoundToThousandths(result.meters_per_unit)},
                     {"uncorrected_count", result.tracks.size()},
                     {"correction", ToJson(result.manual_edit)}};
  // A file's name need not be UTF-8.
  return DumpJson(json, 2) + "\n";
}

}  // namespace vinea
