#pragma once

#include <filesystem>
#include <string>

#include "vinea/track/flow_tracker.h"

namespace vinea::benchmark {

// The options of `vinea count` with the bundled detector.
[[nodiscard]] TrackerOptions MakeDefaultOptions();

// The pass over a sequence, with the boxes of `box_file_name` on the keyframes that `options`
// select.
[[nodiscard]] TrackingData CollectSequenceData(const std::filesystem::path& sequence,
                                               const TrackerOptions& options,
                                               const std::string& box_file_name = "det.txt");

// A table of the default tracker's metrics, and of those with each of its parts changed.
[[nodiscard]] std::string RunAblations(const std::filesystem::path& sequences_directory);

}  // namespace vinea::benchmark
