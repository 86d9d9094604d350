#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/count/bunch_record.h"
#include "vinea/count/preview_frames.h"
#include "vinea/media/take.h"

namespace vinea {

struct CountOptions;
struct CountResult;
struct DetectionSource;

// The result for one line of a sheet. It is independent of the other lines and of manual edits.
struct StretchCount {
  // Empty if the video is usable. A partly corrupt video is not, since the row length that its
  // readable frames cover is unknown.
  std::string read_error;
  // From ComputeResultId(); empty if nothing was counted.
  std::string result_id;
  int count = 0;
  int frame_count = 0;
  std::vector<std::string> warnings;
  // May be a subset of the bunches.
  std::vector<BunchRecord> thumbnails;
  // Element i is of the bunch with the id i + 1.
  std::vector<BunchMeasurements> measurements;
  std::vector<PreviewFrame> preview_frames;
  // False if some were dropped to bound the size of the survey's report.
  bool has_all_preview_frames = true;
};

// Writes a count's files to a directory, as WriteCountFiles() does.
using CountWriter = std::function<void(const CountResult&, const std::filesystem::path&)>;

// Counts `video`, and writes the files of `write_count` and a record for LoadStretchCount() to
// `directory`. An unreadable video sets `read_error` and does not throw.
[[nodiscard]] StretchCount CountStretch(const Take& video, const DetectionSource& source,
                                        const CountOptions& options, const CountWriter& write_count,
                                        const std::filesystem::path& directory,
                                        const Context& context);

// Loads the record that CountStretch() wrote to `directory`; nullopt if it is missing or corrupt.
// Throws InputError if a newer version wrote it.
[[nodiscard]] std::optional<StretchCount> LoadStretchCount(const std::filesystem::path& directory);

}  // namespace vinea
