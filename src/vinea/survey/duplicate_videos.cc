#include "vinea/survey/duplicate_videos.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "vinea/core/error.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

struct HashedVideo {
  const SurveySheet::Line* line = nullptr;
  std::string name;
  // Empty if it cannot be compared.
  std::string hash;
};

void RejectEqualHashes(const SurveySheet& sheet, std::span<const HashedVideo> videos) {
  std::map<std::string_view, std::vector<const HashedVideo*>> originals_by_hash;
  std::string copies;
  for (const HashedVideo& video : videos) {
    if (video.hash.empty()) continue;
    std::vector<const HashedVideo*>& originals = originals_by_hash[video.hash];
    const auto original = std::ranges::find_if(originals, [&](const HashedVideo* other) {
      return OverlapInTime(sheet.At(*other->line), sheet.At(*video.line));
    });
    if (original == originals.end()) {
      originals.push_back(&video);
    } else {
      copies += fmt::format("\n  line {}: {} is a copy of {} on line {}.", video.line->number,
                            video.name, (*original)->name, (*original)->line->number);
    }
  }
  if (copies.empty()) return;
  throw InputError(
      "{}: a stretch would enter the yield twice. Remove each copy's line, or name its own "
      "video:{}",
      sheet.file.string(), copies);
}

// -1 for a directory of frames, and 0 for an empty one.
int64_t GetByteCount(const fs::path& file) {
  std::error_code error;
  return fs::is_empty(file, error) ? 0 : static_cast<int64_t>(fs::file_size(file, error));
}

}  // namespace

void RejectIdenticalFiles(const SurveySheet& sheet, StretchCache& cache) {
  // The cache has the hashes of whole takes. A chapter is read again only if its size recurs.
  std::map<int64_t, int> file_count_by_size;
  for (const SurveySheet::Line& line : sheet.lines) {
    for (const fs::path& file : line.video_files) ++file_count_by_size[GetByteCount(file)];
  }
  std::vector<HashedVideo> videos;
  for (const SurveySheet::Line& line : sheet.lines) {
    for (const fs::path& file : line.video_files) {
      // Empty files are failed transfers, and are reported as unreadable.
      const int64_t byte_count = GetByteCount(file);
      if (byte_count == 0 || file_count_by_size[byte_count] == 1) continue;
      videos.emplace_back(&line,
                          line.video_files.size() == 1 ? sheet.At(line).video : file.string(),
                          cache.GetVideoHash(file));
    }
  }
  RejectEqualHashes(sheet, videos);
}

void RejectIdenticalTracks(const SurveySheet& sheet, std::span<const SurveyedVideo> videos) {
  std::vector<HashedVideo> hashed_videos;
  for (size_t i = 0; i < sheet.lines.size(); ++i) {
    const StretchCount& count = videos[i].count;
    // All videos without a bunch have equal tracks.
    if (count.count == 0 || !count.read_error.empty()) continue;
    hashed_videos.emplace_back(&sheet.lines[i], sheet.At(sheet.lines[i]).video,
                               GetTrackHash(count.result_id));
  }
  RejectEqualHashes(sheet, hashed_videos);
}

}  // namespace vinea
