#include "vinea/survey/distributions.h"

#include <algorithm>
#include <cmath>

namespace vinea {

double ComputeQuantile(std::vector<double> values, double probability) {
  std::ranges::sort(values);
  const double rank = probability * static_cast<double>(values.size() - 1);
  const auto index = static_cast<size_t>(rank);
  return std::lerp(values[index], values[std::min(index + 1, values.size() - 1)],
                   rank - std::floor(rank));
}

}  // namespace vinea
