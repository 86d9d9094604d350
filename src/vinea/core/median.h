#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace vinea {

// The median of `projection` over `items`, which must not be empty; the upper one for an even
// count.
template <typename Item, typename Projection = std::identity>
[[nodiscard]] auto ComputeMedian(const std::vector<Item>& items, Projection projection = {}) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Projection, const Item&>>> values;
  values.reserve(items.size());
  std::ranges::transform(items, std::back_inserter(values), projection);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace vinea
