#include "vinea/core/artifact_cache.h"

#include <utility>

#include "vinea/core/fingerprint.h"

namespace vinea {

namespace fs = std::filesystem;

ArtifactCache::ArtifactCache(fs::path directory, std::string common_inputs)
    : directory_(std::move(directory)), common_inputs_(std::move(common_inputs)) {}

fs::path ArtifactCache::GetEntryPath(std::string_view kind, std::string_view inputs) const {
  return directory_ / fmt::format("{}-{:.16}", kind, HashValues(common_inputs_, inputs));
}

fs::path ArtifactCache::GetOrCompute(std::string_view kind, std::string_view inputs,
                                     const std::function<void(const fs::path&)>& fill) const {
  fs::path entry_path = GetEntryPath(kind, inputs);
  if (!fs::exists(entry_path)) WriteDirectoryAtomically(entry_path, fill);
  return entry_path;
}

}  // namespace vinea
