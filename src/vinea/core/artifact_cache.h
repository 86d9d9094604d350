#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace vinea {

// Stores the result of each stage in a directory named by a fingerprint of its inputs, so that an
// interrupted run resumes and identical stages are computed once.
class ArtifactCache {
 public:
  // `common_inputs` identifies what every entry depends on, such as the program and the seed.
  ArtifactCache(std::filesystem::path directory, std::string common_inputs);

  // The entry's directory, which exists only once it is complete. `kind` prefixes its name, and
  // `inputs` identifies everything else that it depends on.
  [[nodiscard]] std::filesystem::path GetEntryPath(std::string_view kind,
                                                   std::string_view inputs) const;

  // GetEntryPath(). On a cache miss, `fill` first writes the entry into a temporary directory.
  std::filesystem::path GetOrCompute(
      std::string_view kind, std::string_view inputs,
      const std::function<void(const std::filesystem::path&)>& fill) const;

 private:
  std::filesystem::path directory_;
  std::string common_inputs_;
};

}  // namespace vinea
