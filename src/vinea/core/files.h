#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace vinea {

// Returns the file's bytes. Throws InputError if `path` is missing, a directory, or unreadable.
[[nodiscard]] std::string ReadFile(const std::filesystem::path& path);

// On failure, the file is unchanged. Creates missing parent directories.
void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes);

// Calls `fill` on a temporary sibling directory, and then renames that to `path`, replacing it. An
// interruption never leaves an incomplete directory at `path`.
void WriteDirectoryAtomically(const std::filesystem::path& path,
                              const std::function<void(const std::filesystem::path&)>& fill);

// In lower-case hexadecimal.
[[nodiscard]] std::string ComputeSha256(std::string_view bytes);

}  // namespace vinea
