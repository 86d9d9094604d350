#pragma once

#include <filesystem>

#include "vinea/count/count_result.h"

namespace vinea {

// Writes summary.json, tracks.txt, bunches.csv and report.html.
void WriteCountFiles(const CountResult& result, const std::filesystem::path& directory);

}  // namespace vinea
