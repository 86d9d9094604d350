#pragma once

// For the Check() methods of option structs.

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>

#include "vinea/core/error.h"

namespace vinea {

// An invalid option. The message starts with the option's name and a space, such as "min_score ",
// which the command line replaces with the flag.
class OptionError : public InputError {
 public:
  using InputError::InputError;
};

// Throws OptionError unless `value` is finite and within [min, max].
template <typename T>
void CheckRange(std::string_view name, T value, double min,
                double max = std::numeric_limits<double>::infinity()) {
  // Compared as float: in double precision, 0.1F would exceed a bound of 0.1.
  const auto number = static_cast<float>(value);
  if (std::isfinite(number) && number >= static_cast<float>(min) &&
      number <= static_cast<float>(max)) {
    return;
  }
  throw OptionError("{} is `{}`, but must be {} {}", name, value,
                    std::is_integral_v<T> ? "an integer" : "a number",
                    std::isinf(max) ? fmt::format("of at least {}", min)
                                    : fmt::format("from {} to {}", min, max));
}

template <typename T>
void CheckRange(std::string_view name, const std::optional<T>& value, double min,
                double max = std::numeric_limits<double>::infinity()) {
  if (value) CheckRange(name, *value, min, max);
}

}  // namespace vinea
