#pragma once

#include <string_view>
#include <vector>

namespace vinea {

// Returns every interpretation of a number with a decimal point or comma, whose thousands separator
// is the other of those, a space or an apostrophe. Empty if `text` is not a number. An ambiguous
// one such as "1.000" gives two values, the smaller first.
[[nodiscard]] std::vector<double> ParseLocalizedNumber(std::string_view text);

}  // namespace vinea
