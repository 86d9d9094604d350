#include "vinea/count/manual_edits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kHashDigitCount = 16;
// Far more than rejecting every bunch of the largest survey would take.
constexpr uintmax_t kMaxFileBytes = 100'000'000;

class ManualEditReader {
 public:
  explicit ManualEditReader(fs::path file) : file_(std::move(file)) {}

  [[nodiscard]] std::vector<ManualEdit> Read() const {
    std::error_code error;
    if (fs::file_size(file_, error) > kMaxFileBytes && !error)
      ThrowInvalidFile("it is past the limit of 100 MB");
    const Json json = ParseJson(ReadFile(file_), file_);
    if (json.is_discarded()) ThrowInvalidFile("it is not JSON in UTF-8");
    if (!json.contains("format_version") || !json.contains("corrections")) {
      ThrowInvalidFile("it lacks `format_version` or `corrections`");
    }
    if (const int version = ReadInteger(json["format_version"], "format_version", 1);
        version > kManualEditFormatVersion) {
      throw InputError(
          "{}: was saved by a newer vinea, in format {}; this one reads format {}. Update vinea.",
          file_.string(), version, kManualEditFormatVersion);
    }
    std::vector<ManualEdit> entries;
    for (const Json& entry : ReadArray(json["corrections"], "corrections")) {
      entries.push_back(ReadEntry(entry));
    }
    if (entries.empty()) ThrowInvalidFile("it names no result");
    return entries;
  }

 private:
  [[noreturn]] void ThrowInvalidFile(std::string_view cause) const {
    throw InputError("{}: is not a corrections file: {}. Save it again from report.html.",
                     file_.string(), cause);
  }

  [[nodiscard]] const Json::array_t& ReadArray(const Json& value, std::string_view key) const {
    if (!value.is_array()) ThrowInvalidFile(fmt::format("`{}` must be an array", key));
    return value.get_ref<const Json::array_t&>();
  }

  [[nodiscard]] int ReadInteger(const Json& value, std::string_view key, int min_value,
                                int max_value = std::numeric_limits<int>::max()) const {
    const double number = value.is_number() ? value.get<double>() : min_value - 1;
    if (number < min_value || number > max_value || number != std::floor(number)) {
      ThrowInvalidFile(
          fmt::format("`{}` must be an integer from {} to {}", key, min_value, max_value));
    }
    return static_cast<int>(number);
  }

  [[nodiscard]] std::vector<int> ReadIds(const Json& list, std::string_view key) const {
    std::vector<int> ids;
    for (const Json& id : ReadArray(list, key)) ids.push_back(ReadInteger(id, key, 1));
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
  }

  [[nodiscard]] ManualEdit ReadEntry(const Json& entry) const {
    if (!entry.contains("result")) ThrowInvalidFile("an entry lacks its `result`");
    ManualEdit manual_edit;
    for (const auto& [key, value] : entry.items()) {
      if (key == "result" || key == "video") {
        if (!value.is_string()) ThrowInvalidFile(fmt::format("`{}` must be a string", key));
        (key == "result" ? manual_edit.result_id : manual_edit.video) = value.get<std::string>();
      } else if (key == "struck") {
        manual_edit.rejected_ids = ReadIds(value, key);
      } else if (key == "merged") {
        for (const Json& group : ReadArray(value, key))
          manual_edit.merged_ids.push_back(ReadIds(group, key));
        std::ranges::sort(manual_edit.merged_ids);
      } else if (key == "added") {
        if (!value.is_null()) manual_edit.added_count = ReadInteger(value, key, 0, kMaxAddedCount);
      } else if (key == "marks") {
        for (const Json& mark : ReadArray(value, key)) {
          if (ReadArray(mark, key).size() != 3) ThrowInvalidFile("a mark must be [frame, x, y]");
          manual_edit.marks.push_back({ReadInteger(mark[0], key, 1), ReadInteger(mark[1], key, 0),
                                       ReadInteger(mark[2], key, 0)});
        }
      } else {
        ThrowInvalidFile(
            fmt::format("{:?} is not one of `struck`, `merged`, `added` and `marks`", key));
      }
    }
    if (std::ssize(manual_edit.marks) > manual_edit.added_count.value_or(0)) {
      ThrowInvalidFile("`added` is less than the number of `marks`");
    }
    return manual_edit;
  }

  fs::path file_;
};

}  // namespace

std::string ComputeResultId(std::string_view video_hash, std::span<const Track> tracks) {
  std::string text;
  for (const Track& track : tracks) {
    // A track's first and last boxes identify its bunch.
    for (const TrackBox& end : {track.boxes.at(0), track.boxes.back()}) {
      text += fmt::format("{} {} {:.0f} {:.0f}\n", track.id, end.frame, end.box.x, end.box.y);
    }
  }
  return fmt::format("{}-{}", video_hash.substr(0, kHashDigitCount),
                     ComputeSha256(text).substr(0, kHashDigitCount));
}

std::string GetTrackHash(std::string_view result_id) {
  return std::string(result_id.substr(result_id.find('-') + 1));
}

bool ManualEdit::IsForVideo(std::string_view video_hash) const {
  return result_id.starts_with(video_hash.substr(0, kHashDigitCount));
}

nlohmann::ordered_json ToJson(const ManualEdit& manual_edit) {
  nlohmann::ordered_json json = {{"result", manual_edit.result_id},
                                 {"video", manual_edit.video},
                                 {"struck", manual_edit.rejected_ids},
                                 {"merged", manual_edit.merged_ids},
                                 {"added", nullptr}};
  if (manual_edit.added_count) json["added"] = *manual_edit.added_count;
  for (const auto& [frame, x, y] : manual_edit.marks) json["marks"].push_back({frame, x, y});
  return json;
}

std::string FormatManualEdits(std::span<const ManualEdit> manual_edits) {
  nlohmann::ordered_json json = {{"format_version", kManualEditFormatVersion},
                                 {"corrections", nlohmann::ordered_json::array()}};
  for (const ManualEdit& manual_edit : manual_edits)
    json["corrections"].push_back(ToJson(manual_edit));
  return DumpJson(json, 2) + "\n";
}

std::vector<ManualEdit> ReadManualEdits(std::span<const fs::path> files) {
  struct SourcedEdit {
    ManualEdit manual_edit;
    const fs::path* file;
  };
  const auto tie_edits = [](const ManualEdit& edit) {
    return std::tie(edit.rejected_ids, edit.merged_ids, edit.added_count);
  };
  std::map<std::string, std::vector<SourcedEdit>> by_result;
  for (const fs::path& file : files) {
    for (const ManualEdit& entry : ManualEditReader(file).Read()) {
      std::vector<SourcedEdit>& sourced_edits = by_result[entry.result_id];
      // Reports name one video in different ways, but within a file two names are two copies.
      const auto existing = std::ranges::find_if(sourced_edits, [&](const SourcedEdit& other) {
        return other.file != &file || other.manual_edit.video == entry.video;
      });
      if (existing == sourced_edits.end()) {
        sourced_edits.push_back({entry, &file});
      } else if (!existing->manual_edit.HasManualInput()) {
        // A survey's file has an entry for every stretch, and an empty one is overridden.
        existing->manual_edit = entry;
      } else if (entry.HasManualInput() && tie_edits(entry) != tie_edits(existing->manual_edit)) {
        throw InputError(
            "{}: corrects {} differently from {}. Give only one file for each video: a saved file "
            "also holds the corrections that its report was made with.",
            file.string(), entry.video, existing->file->string());
      }
    }
  }
  std::vector<ManualEdit> manual_edits;
  for (auto& [result_id, sourced_edits] : by_result) {
    for (SourcedEdit& sourced_edit : sourced_edits)
      manual_edits.push_back(std::move(sourced_edit.manual_edit));
  }
  return manual_edits;
}

const ManualEdit* FindManualEdit(std::span<const ManualEdit> manual_edits,
                                 std::string_view result_id, std::string_view video) {
  const ManualEdit* match = nullptr;
  for (const ManualEdit& manual_edit : manual_edits) {
    if (manual_edit.result_id == result_id && (match == nullptr || manual_edit.video == video)) {
      match = &manual_edit;
    }
  }
  return match;
}

void RequireEditForVideo(std::span<const ManualEdit> manual_edits, std::string_view video_hash,
                         std::string_view video) {
  const auto matches_video = [&](const ManualEdit& entry) { return entry.IsForVideo(video_hash); };
  if (std::ranges::any_of(manual_edits, matches_video)) return;
  throw InputError(
      "The corrections were made for another result: a count of {}, which is not this {}. Correct "
      "this video's own report.",
      manual_edits.front().video, video);
}

ManualEdit GetManualEdit(std::span<const ManualEdit> manual_edits, const std::string& result_id,
                         const std::string& video) {
  if (manual_edits.empty()) return {.result_id = result_id, .video = video};
  if (const ManualEdit* match = FindManualEdit(manual_edits, result_id, video)) {
    ManualEdit manual_edit = *match;
    manual_edit.video = video;
    return manual_edit;
  }
  RequireEditForVideo(manual_edits, result_id, video);
  throw InputError(
      "The corrections were made for another result: a count of {} with another model, options or "
      "version of vinea, whose ids mean other bunches. The corrections and the "
      "earlier result are unchanged, and that result still holds. Count it as then, or count it "
      "without the corrections into a new directory and correct the new report.",
      video);
}

std::vector<std::vector<int>> GroupRemainingIds(int count, const ManualEdit& manual_edit) {
  std::vector<int> parent(count + 1);
  std::iota(parent.begin(), parent.end(), 0);
  const auto find_root = [&](int id) {
    if (id < 1 || id > count) {
      throw InputError(
          "The corrections for {} name bunch {}, but its count has {}. Save them again from "
          "report.html.",
          manual_edit.video, id, count);
    }
    while (parent[id] != id) id = parent[id] = parent[parent[id]];
    return id;
  };
  for (const std::vector<int>& group : manual_edit.merged_ids) {
    for (const int id : group) {
      const int first = find_root(group.front());
      parent[find_root(id)] = first;
    }
  }
  std::vector<bool> is_rejected(count + 1);
  for (const int id : manual_edit.rejected_ids) {
    find_root(id);
    is_rejected[id] = true;
  }

  std::vector<std::vector<int>> remaining;
  std::map<int, size_t> index_by_root;
  for (int id = 1; id <= count; ++id) {
    if (is_rejected[id]) continue;
    const auto [entry, is_new] = index_by_root.emplace(find_root(id), remaining.size());
    if (is_new) remaining.emplace_back();
    remaining[entry->second].push_back(id);
  }
  return remaining;
}

int ComputeEditedCount(int count, const ManualEdit& manual_edit) {
  return static_cast<int>(GroupRemainingIds(count, manual_edit).size()) +
         manual_edit.added_count.value_or(0);
}

std::vector<Track> MergeTracks(std::span<const Track> tracks,
                               std::span<const std::vector<int>> remaining) {
  std::vector<Track> merged_tracks;
  merged_tracks.reserve(remaining.size());
  for (const std::vector<int>& ids : remaining) {
    Track merged_track{.id = static_cast<int>(merged_tracks.size()) + 1,
                       .category = tracks[ids.front() - 1].category};
    std::map<int, TrackBox> by_frame;
    for (const int id : ids) {
      merged_track.score = std::max(merged_track.score, tracks[id - 1].score);
      for (const TrackBox& box : tracks[id - 1].boxes) {
        if (const auto [entry, is_new] = by_frame.emplace(box.frame, box); !is_new) {
          entry->second.box |= box.box;
          entry->second.score = std::max(entry->second.score, box.score);
        }
      }
    }
    merged_track.boxes.reserve(by_frame.size());
    for (const auto& [frame, box] : by_frame) merged_track.boxes.push_back(box);
    merged_tracks.push_back(std::move(merged_track));
  }
  return merged_tracks;
}

}  // namespace vinea
