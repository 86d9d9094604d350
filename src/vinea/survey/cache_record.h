#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>

namespace vinea {

// Writes a cache record as MessagePack, which stores JPEG data and non-UTF-8 names without
// escaping. CBOR would too, but its strings can nest, which bypasses the depth limit.
void WriteRecord(const std::filesystem::path& file, nlohmann::json record);

// Passes the record to `read`. Returns false, a cache miss, if `file` is missing or corrupt, or
// lacks a key that `read` accesses. Throws InputError if its format version is newer.
bool ReadRecord(const std::filesystem::path& file,
                const std::function<void(const nlohmann::json&)>& read);

}  // namespace vinea
