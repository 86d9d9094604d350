#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>

namespace vinea {

// The limit of `ulimit -v`, or nullopt if there is none.
[[nodiscard]] inline std::optional<uint64_t> GetAddressSpaceLimitBytes() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

}  // namespace vinea
