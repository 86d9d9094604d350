#pragma once

#include <string>

#include "vinea/count/count_result.h"

namespace vinea {

// The text of a count's report.html, which needs no other file.
[[nodiscard]] std::string RenderCountPage(const CountResult& result);

}  // namespace vinea
