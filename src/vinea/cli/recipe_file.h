#pragma once

#include <string>

#include "vinea/baselines/recipe.h"
#include "vinea/core/device.h"

namespace vinea::cli {

// `name` is a bundled recipe's name or a file path. Omitted keys default to the recipe `paper`.
[[nodiscard]] Recipe ReadRecipe(const std::string& name, Device device);

}  // namespace vinea::cli
