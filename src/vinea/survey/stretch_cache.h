#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "vinea/core/artifact_cache.h"
#include "vinea/core/output_directory.h"
#include "vinea/count/count_options.h"
#include "vinea/survey/stretch_count.h"

namespace vinea {

// The count of one line of the sheet. `options.video_hash` is empty if the video is unreadable.
struct CountJob {
  Take video;
  CountOptions options;
};

// Caches a survey's counts in its output directory: those of the last result or an interrupted run.
class StretchCache {
 public:
  // `settings` serializes the inputs that all of the counts share.
  StretchCache(const OutputDirectory& output_directory, std::string settings);

  // ComputeVideoHash(), cached while the video's fingerprint is unchanged. Returns an empty string
  // if the video is unreadable.
  [[nodiscard]] std::string GetVideoHash(const Take& video);

  // For hashes computed on a cluster. `fingerprint` is from ComputeVideoFingerprint().
  [[nodiscard]] bool HasHash(const std::string& fingerprint) const {
    return previous_hashes_.contains(fingerprint);
  }
  void SetHash(const std::string& fingerprint, const std::string& hash) {
    previous_hashes_[fingerprint] = hash;
  }

  // For counts computed on a cluster. `fill` writes the files of CountStretch(). Returns their
  // directory.
  [[nodiscard]] bool HasCount(const CountJob& job) const { return FindEntry(job).has_value(); }
  std::filesystem::path Store(const CountJob& job,
                              const std::function<void(const std::filesystem::path&)>& fill) const;

  struct Entry {
    StretchCount count;
    // Relative to the new result; empty if the count has no files.
    std::filesystem::path directory;
  };
  // Returns the cached count of `job`, or calls `compute_count` with an output directory.
  [[nodiscard]] Entry GetOrCompute(
      const CountJob& job,
      const std::function<StretchCount(const std::filesystem::path&)>& compute_count);

  // Writes the index with which the next run finds these counts.
  void WriteIndex() const;

 private:
  using Index = std::map<std::string, std::string>;

  // The entry's `directory` is the full path.
  [[nodiscard]] std::optional<Entry> FindEntry(const CountJob& job) const;
  [[nodiscard]] std::string ReserveDirectoryName(const Take& video);

  const OutputDirectory& output_;
  ArtifactCache checkpoints_;
  // From a video's fingerprint to its hash.
  Index previous_hashes_;
  Index hashes_;
  // From a count's key to the name of its directory.
  Index previous_directories_;
  Index directories_;
  // In lower case, for case-insensitive file systems.
  std::set<std::string> reserved_names_;
};

}  // namespace vinea
