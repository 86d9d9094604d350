#pragma once

#include <string>

#include "vinea/count/count_result.h"

namespace vinea {

// Formats bunches.csv: a line for each bunch after the manual edits. Every track must have a box.
[[nodiscard]] std::string FormatBunchesCsv(const CountResult& result);

}  // namespace vinea
