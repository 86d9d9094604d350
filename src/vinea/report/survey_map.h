#pragma once

#include <nlohmann/json_fwd.hpp>

#include "vinea/survey/sheet.h"

namespace vinea {

// The data of the map in templates/summary.html: a dot for each counted stretch with a position,
// colored by its bunches per meter. North is up. Its `dots` are empty if there is no such stretch.
[[nodiscard]] nlohmann::json LayOutSurveyMap(const SurveySheet& sheet);

}  // namespace vinea
