#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "benchmarks/counting/sources.h"

namespace vinea::benchmark {

// Writes a directory for each sequence whose name contains `name_filter`, unless it exists:
// video.mp4; gt.txt; background.txt, the background row in the same format; det.txt, the boxes of
// the bundled `fast` model; and det-true.txt, the true boxes of both rows without ids.
void GenerateSequences(const Sources& sources, Split split,
                       const std::filesystem::path& output_directory, std::string_view name_filter);

// Writes one layered scene in the formats that phones record, with ground truth for each. The
// program `ffmpeg` must have libx264 and libx265.
void GeneratePhoneVideos(const Sources& sources, const std::filesystem::path& output_directory,
                         const std::string& ffmpeg);

}  // namespace vinea::benchmark
