#pragma once

// COCO's compressed run lengths. Each run from the fourth on is stored as its difference from the
// run two before, in groups of five bits, least significant first, with a sixth continuation bit.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vinea {

[[nodiscard]] std::string CompressCounts(std::span<const uint32_t> runs);

// Returns nullopt if `text` is not a valid encoding.
[[nodiscard]] std::optional<std::vector<uint32_t>> ExpandCounts(std::string_view text);

}  // namespace vinea
