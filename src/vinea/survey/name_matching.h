#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vinea {

[[nodiscard]] bool IsUtf8(std::string_view text);

// Equal for names that differ only in letter case or Unicode normalization form.
[[nodiscard]] std::string MakeNameKey(std::string_view name);

// Also ignores spaces and punctuation, to match typing errors.
[[nodiscard]] std::string MakeLooseNameKey(std::string_view name);

// Returns `name` unchanged, in NFC, as keyboards produce it, and in NFD, as macOS stores file
// names.
[[nodiscard]] std::vector<std::string> ListUnicodeVariants(const std::string& name);

}  // namespace vinea
