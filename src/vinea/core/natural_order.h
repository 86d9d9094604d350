#pragma once

#include <string_view>

namespace vinea {

// Natural sort order: frame2 precedes frame10, ignoring letter case and leading zeros.
[[nodiscard]] bool NaturalLess(std::string_view a, std::string_view b);

}  // namespace vinea
