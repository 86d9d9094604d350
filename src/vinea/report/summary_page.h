#pragma once

#include <string>

#include "vinea/survey/survey_result.h"

namespace vinea {

// The text of summary.html, the page for a client. It needs no other file, and has no script.
[[nodiscard]] std::string RenderSummaryPage(const SurveyResult& result);

}  // namespace vinea
