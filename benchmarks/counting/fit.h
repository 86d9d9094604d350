#pragma once

#include <filesystem>
#include <string>

namespace vinea::benchmark {

// Fits TrackerWeights by maximum likelihood, and formats them for track/tracker_options.cc.
[[nodiscard]] std::string FitTrackerWeights(const std::filesystem::path& sequences_directory);

}  // namespace vinea::benchmark
