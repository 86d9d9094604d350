#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "vinea/count/count_result.h"

namespace vinea {

// The data of templates/side_view.html: each counted bunch by its distance along the row and its
// height, under a histogram of bunches per unit of length. Coordinates are percentages.
[[nodiscard]] nlohmann::json LayOutSideView(const CountResult& result);

// The data of templates/row_map.html: the row from above, with the camera's path and each bunch. A
// long row is split into strips.
[[nodiscard]] nlohmann::json LayOutRowMap(const CountResult& result);

// The data of templates/trajectories.html: a line for each track, wherever it has boxes. This is
// the plot of trajectories over time of Ciarfuglia et al. 2023.
[[nodiscard]] nlohmann::json LayOutTrajectories(std::span<const Track> tracks, double duration_s);

}  // namespace vinea
