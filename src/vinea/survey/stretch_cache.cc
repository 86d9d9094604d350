#include "vinea/survey/stretch_cache.h"

#include <fmt/std.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/fingerprint.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/media/video_hash.h"
#include "vinea/survey/cache_record.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kCountsDirectory = "count";
constexpr const char* kIndexFile = "index.msgpack";
constexpr const char* kEntryKind = "count";

std::string HashJob(const CountJob& job) {
  const CountOptions& options = job.options;
  // The count's files contain the video's name.
  return HashValues(options.video_hash, options.start_s, options.end_s, options.length_m,
                    GetVideoName(job.video));
}

// Hard links, where the file system supports them, avoid duplicating earlier results on disk.
void LinkOrCopyFiles(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    if (!entry.is_regular_file()) continue;
    std::error_code link_error;
    fs::create_hard_link(entry, to / entry.path().filename(), link_error);
    if (link_error) fs::copy_file(entry, to / entry.path().filename());
  }
}

}  // namespace

StretchCache::StretchCache(const OutputDirectory& output_directory, std::string settings)
    : output_(output_directory),
      checkpoints_(output_directory.GetCheckpointPath(), std::move(settings)),
      reserved_names_{kIndexFile} {
  ReadRecord(output_directory.GetPath() / kCountsDirectory / kIndexFile, [&](const Json& index) {
    index.at("hashes").get_to(previous_hashes_);
    index.at("folders").get_to(previous_directories_);
  });
}

std::string StretchCache::GetVideoHash(const Take& video) {
  try {
    const std::string fingerprint = ComputeVideoFingerprint(video);
    if (!HasHash(fingerprint)) SetHash(fingerprint, ComputeVideoHash(video));
    return hashes_[fingerprint] = previous_hashes_.at(fingerprint);
  } catch (const InputError&) {
    // The error is reported when the video is counted.
    return "";
  }
}

std::string StretchCache::ReserveDirectoryName(const Take& video) {
  const fs::path& first_file = video.GetPaths().front();
  const fs::path video_name = GetVideoName(first_file);
  std::string stem = (fs::is_directory(first_file) ? video_name : video_name.stem()).string();
  if (stem.find_first_not_of('.') == std::string::npos) stem = "video";
  std::string name = stem;
  for (int suffix = 2; !reserved_names_.insert(ToLowerCase(name)).second; ++suffix) {
    name = fmt::format("{}-{}", stem, suffix);
  }
  return name;
}

std::optional<StretchCache::Entry> StretchCache::FindEntry(const CountJob& job) const {
  fs::path source = checkpoints_.GetEntryPath(kEntryKind, HashJob(job));
  std::optional<StretchCount> stretch = LoadStretchCount(source);
  if (const auto previous = previous_directories_.find(source.filename());
      !stretch && previous != previous_directories_.end()) {
    source = output_.GetPath() / kCountsDirectory / fs::path(previous->second).filename();
    if (fs::exists(source / "report.html")) stretch = LoadStretchCount(source);
  }
  if (!stretch) return std::nullopt;
  return Entry{std::move(*stretch), source};
}

fs::path StretchCache::Store(const CountJob& job,
                             const std::function<void(const fs::path&)>& fill) const {
  // An entry that exists has no valid record: it is corrupt, or its video was unreadable.
  fs::remove_all(checkpoints_.GetEntryPath(kEntryKind, HashJob(job)));
  return checkpoints_.GetOrCompute(kEntryKind, HashJob(job), fill);
}

StretchCache::Entry StretchCache::GetOrCompute(
    const CountJob& job, const std::function<StretchCount(const fs::path&)>& compute_count) {
  std::optional<Entry> entry = FindEntry(job);
  if (!entry) {
    entry.emplace();
    entry->directory =
        Store(job, [&](const fs::path& directory) { entry->count = compute_count(directory); });
  }
  if (entry->count.result_id.empty()) return {std::move(entry->count)};

  const std::string& name =
      directories_[checkpoints_.GetEntryPath(kEntryKind, HashJob(job)).filename()] =
          ReserveDirectoryName(job.video);
  LinkOrCopyFiles(entry->directory, output_.GetStagingPath() / kCountsDirectory / name);
  return {std::move(entry->count), fs::path(kCountsDirectory) / name};
}

void StretchCache::WriteIndex() const {
  WriteRecord(output_.GetStagingPath() / kCountsDirectory / kIndexFile,
              {{"hashes", hashes_}, {"folders", directories_}});
}

}  // namespace vinea
