#pragma once

namespace vinea {

// Returns 0 if `denominator` is not positive, as pycocotools and TrackEval do.
template <typename Numerator, typename Denominator>
[[nodiscard]] double DivideOrZero(Numerator numerator, Denominator denominator) {
  return denominator > 0 ? static_cast<double>(numerator) / static_cast<double>(denominator) : 0;
}

}  // namespace vinea
