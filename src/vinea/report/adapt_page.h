#pragma once

#include <string>

#include "vinea/adapt/adapt_model.h"

namespace vinea {

// Renders adapt's report.html. Empty sections are omitted.
[[nodiscard]] std::string RenderAdaptPage(const AdaptResult& result);

}  // namespace vinea
