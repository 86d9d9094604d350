#pragma once

#include <cstddef>
#include <vector>

#include "vinea/survey/stretch.h"

namespace vinea {

// Indices into Block::stretches of the passes over one stretch, which are one statistical sample.
using StretchGroup = std::vector<size_t>;

// Groups the entries with equal `row` and `stretch` names, in the order of their first entries.
// Letter case and punctuation are ignored. An entry without a `stretch` is a group of its own.
[[nodiscard]] std::vector<StretchGroup> GroupByStretch(const Block& block);

}  // namespace vinea
