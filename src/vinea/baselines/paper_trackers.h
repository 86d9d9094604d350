#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include "vinea/count/count_options.h"
#include "vinea/track/tracker.h"

// The two trackers that Ciarfuglia et al. 2023 compare. They ignore scores, so they drop the
// detections below `min_score`. They count every track, and decode the video again for thumbnails.

namespace vinea {

class SfmTracker final : public Tracker {
 public:
  // Runs its own reconstruction if `colmap_directory` is empty.
  SfmTracker(double min_score, std::filesystem::path colmap_directory)
      : min_score_(min_score), colmap_directory_(std::move(colmap_directory)) {}

  [[nodiscard]] TrackingResult TrackVideo(const Take& video, const Keyframes& keyframes,
                                          const Context& context) const override;

 private:
  double min_score_;
  std::filesystem::path colmap_directory_;
};

class DeepSortTracker final : public Tracker {
 public:
  // `embedding_path` is a file that TrainEmbeddingOnVideos() wrote, or empty for the bundled one.
  DeepSortTracker(double min_score, std::filesystem::path embedding_path)
      : min_score_(min_score), embedding_path_(std::move(embedding_path)) {}

  [[nodiscard]] TrackingResult TrackVideo(const Take& video, const Keyframes& keyframes,
                                          const Context& context) const override;

 private:
  double min_score_;
  std::filesystem::path embedding_path_;
};

enum class TrackerKind : uint8_t { kFlow, kSfm, kDeepSort };

// Returns `options` with that tracker and, unless they have one, its detection rate. Throws
// OptionError for a COLMAP model or an `embedding` that the tracker does not read.
[[nodiscard]] CountOptions SelectTracker(
    TrackerKind kind, CountOptions options = {},
    const std::optional<std::filesystem::path>& embedding = std::nullopt);

}  // namespace vinea
