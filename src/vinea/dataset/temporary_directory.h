#pragma once

#include <filesystem>
#include <memory>

namespace vinea {

// Creates a directory under TMPDIR for unpacked files. It is removed with the last copy of the
// result, or when the process is killed.
[[nodiscard]] std::shared_ptr<const std::filesystem::path> CreateTemporaryDirectory();

}  // namespace vinea
