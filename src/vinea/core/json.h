#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace vinea {

enum class JsonFormat : uint8_t { kText, kMessagePack };

// Returns a discarded value if `bytes` is not valid in `format`. Throws InputError with the file's
// `name` if arrays or objects nest so deeply that they could exhaust the stack or the memory.
[[nodiscard]] nlohmann::json ParseJson(std::string_view bytes, const std::string& name,
                                       JsonFormat format = JsonFormat::kText);

// On one line, unless `indent` >= 0. A file name need not be UTF-8, so invalid bytes are replaced.
template <typename Json>
[[nodiscard]] std::string DumpJson(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace vinea
