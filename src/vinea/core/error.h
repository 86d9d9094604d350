#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace vinea {

// An error that the user can fix: an invalid option, file or directory. The message names the file,
// the line or frame, the cause and the remedy. The command line exits with status 2.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace vinea
