#pragma once

#include <string>

#include "vinea/survey/survey_result.h"

namespace vinea {

// The text of a survey's report.html, which needs no other file.
[[nodiscard]] std::string RenderSurveyPage(const SurveyResult& result);

// The video's own report, relative to the survey's directory; empty if it has none.
[[nodiscard]] std::string GetReportPath(const SurveyedVideo& video);

}  // namespace vinea
