#pragma once

#include <fmt/ranges.h>

#include <filesystem>
#include <string>
#include <tuple>

#include "vinea/core/files.h"

// A fingerprint is a SHA-256 that identifies the inputs of a cached result.

namespace vinea {

// The fingerprint of numbers, strings and ranges of them. Strings are quoted, so no two argument
// lists have the same text.
template <typename... Values>
[[nodiscard]] std::string HashValues(const Values&... values) {
  return ComputeSha256(fmt::format("{}", std::tie(values...)));
}

// Changes with the file's absolute path, size and timestamps, and reads none of its contents.
// Throws InputError if it does not exist.
[[nodiscard]] std::string ComputeFileFingerprint(const std::filesystem::path& path);

}  // namespace vinea
