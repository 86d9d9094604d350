#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/core/track.h"

namespace vinea {

inline constexpr int kManualEditFormatVersion = 1;
inline constexpr int kMaxAddedCount = 100'000;

// Identifies one count of one video. Track ids are valid only within it.
[[nodiscard]] std::string ComputeResultId(std::string_view video_hash,
                                          std::span<const Track> tracks);

// The part of a ComputeResultId() that depends on the tracks alone.
[[nodiscard]] std::string GetTrackHash(std::string_view result_id);

// Where the user marked a missed bunch. The coordinates are in full-size pixels.
struct MissedBunchMark {
  int frame = 0;
  int x = 0;
  int y = 0;
  bool operator==(const MissedBunchMark&) const = default;
};

// The user's edits in one count's report. Ids are those of the unedited count.
struct ManualEdit {
  // From ComputeResultId().
  std::string result_id;
  // For messages, and to distinguish copies of one video.
  std::string video;
  // False positives.
  std::vector<int> rejected_ids;
  // Each list is one bunch that was counted several times.
  std::vector<std::vector<int>> merged_ids;
  // The number of missed bunches. nullopt, unlike 0, means that the video was not reviewed for
  // them.
  std::optional<int> added_count;
  // The positions of some of the `added_count` bunches.
  std::vector<MissedBunchMark> marks;

  [[nodiscard]] bool IsNoOp() const {
    return rejected_ids.empty() && merged_ids.empty() && added_count.value_or(0) == 0;
  }
  // Whether the user entered anything. An `added_count` of 0 changes no count, but enters the
  // estimate.
  [[nodiscard]] bool HasManualInput() const { return !IsNoOp() || added_count; }
  [[nodiscard]] bool IsForVideo(std::string_view video_hash) const;
  bool operator==(const ManualEdit&) const = default;
};

// As an entry of a corrections file.
[[nodiscard]] nlohmann::ordered_json ToJson(const ManualEdit& manual_edit);

// The text of a corrections file.
[[nodiscard]] std::string FormatManualEdits(std::span<const ManualEdit> manual_edits);

// The entries of files saved from reports. Throws InputError if one is malformed or newer than this
// program, or if two files edit one result differently.
[[nodiscard]] std::vector<ManualEdit> ReadManualEdits(std::span<const std::filesystem::path> files);

// The entry for a result, or null.
[[nodiscard]] const ManualEdit* FindManualEdit(std::span<const ManualEdit> manual_edits,
                                               std::string_view result_id, std::string_view video);

// Throws InputError unless one of `manual_edits`, which must not be empty, was made for this video.
// This can be checked before counting.
void RequireEditForVideo(std::span<const ManualEdit> manual_edits, std::string_view video_hash,
                         std::string_view video);

// The entry for `result_id`, or an empty edit if `manual_edits` is empty. Throws InputError if they
// were all made for other results.
[[nodiscard]] ManualEdit GetManualEdit(std::span<const ManualEdit> manual_edits,
                                       const std::string& result_id, const std::string& video);

// Applies `manual_edit` to ids 1 to `count`. Returns a list of ids for each remaining bunch,
// ordered by lowest id. Throws InputError if an edited id is out of range.
[[nodiscard]] std::vector<std::vector<int>> GroupRemainingIds(int count,
                                                              const ManualEdit& manual_edit);

[[nodiscard]] int ComputeEditedCount(int count, const ManualEdit& manual_edit);

// One track for each list of `remaining`, with ids from 1. Where merged tracks share a frame, the
// box encloses both, since they are then fragments of one bunch.
[[nodiscard]] std::vector<Track> MergeTracks(std::span<const Track> tracks,
                                             std::span<const std::vector<int>> remaining);

}  // namespace vinea
