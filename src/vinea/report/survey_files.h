#pragma once

#include <filesystem>

#include "vinea/survey/survey_result.h"

namespace vinea {

// Writes summary.json, rows.csv, report.html and summary.html, and stretches.geojson if the sheet
// has a position.
void WriteSurveyFiles(const SurveyResult& result, const std::filesystem::path& directory);

}  // namespace vinea
