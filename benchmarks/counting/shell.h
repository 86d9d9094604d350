#pragma once

#include <string>
#include <string_view>

namespace vinea::benchmark {

// One word of a POSIX shell command.
[[nodiscard]] inline std::string QuoteArgument(std::string_view argument) {
  std::string quoted = "'";
  for (const char character : argument)
    quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  return quoted + "'";
}

}  // namespace vinea::benchmark
