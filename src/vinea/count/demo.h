#pragma once

#include <filesystem>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/core/track.h"
#include "vinea/count/count_video.h"
#include "vinea/synth/row.h"

namespace vinea {

// Writes the row's video.mp4 and gt.txt to `directory`, and returns the ground-truth tracks.
// det.txt has the output of a perfect detector: the boxes of both rows, without ids.
std::vector<Track> WriteSyntheticRow(const RowOptions& options,
                                     const std::filesystem::path& directory,
                                     const Context& context);

struct DemoResult {
  Take video;
  CountResult count_result;
  // The number of visible bunches in the foreground row, and its total number of bunches.
  int true_count = 0;
  int total_count = 0;
};

// Renders the row of `context.seed` with WriteSyntheticRow(), and counts that file as any other
// video. It writes none of the count's files.
[[nodiscard]] DemoResult RunDemo(const DetectionSource& source,
                                 const std::filesystem::path& directory, const Context& context);

}  // namespace vinea
