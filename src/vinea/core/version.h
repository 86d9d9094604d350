#pragma once

#include <string_view>

namespace vinea {

// Such as "0.1.0".
[[nodiscard]] std::string_view GetVersion();

}  // namespace vinea
