#pragma once

#include <string>

#include "vinea/count/count_result.h"

namespace vinea {

// The contents of a count's summary.json.
[[nodiscard]] std::string FormatSummaryJson(const CountResult& result);

}  // namespace vinea
