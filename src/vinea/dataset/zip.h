#pragma once

#include <filesystem>
#include <memory>

namespace vinea {

// Extracts into a new temporary directory, which is removed with the last copy of the result.
// Throws InputError if the file is corrupt, exceeds the free space, or has an entry outside its
// root.
[[nodiscard]] std::shared_ptr<const std::filesystem::path> ExtractZip(
    const std::filesystem::path& file);

// Packs the files within `directory`.
void CreateZip(const std::filesystem::path& directory, const std::filesystem::path& file);

}  // namespace vinea
