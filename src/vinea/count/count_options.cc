#include "vinea/count/count_options.h"

#include "vinea/core/option_check.h"

namespace vinea {

void CountOptions::Check() const {
  CheckRange("min_score", min_score, 0.01, 1);
  CheckRange("detect_hz", detect_hz, 1);
  CheckRange("start", start_s, 0);
  CheckRange("end", end_s, 0);
  CheckRange("length_m", length_m, 0.1, 10'000);
  if (end_s && *end_s <= start_s.value_or(0)) {
    throw OptionError("end is {} s, but must be after the start, {} s", *end_s,
                      start_s.value_or(0));
  }
  if (causal && make_tracker) {
    throw OptionError("causal is a mode of the flow tracker. Leave out one of them.");
  }
  if (causal && colmap) {
    throw OptionError("colmap has no effect on causal tracking. Leave out one of them.");
  }
  if (length_m && (causal || make_tracker)) {
    throw OptionError(
        "length_m scales the map of the row, which only the default tracker makes. Leave it out, "
        "or use that tracker.");
  }
}

}  // namespace vinea
