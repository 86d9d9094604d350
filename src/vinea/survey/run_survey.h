#pragma once

#include "vinea/core/output_directory.h"
#include "vinea/survey/survey_options.h"
#include "vinea/survey/survey_result.h"

namespace vinea {

// Counts the videos of `sheet` that are not cached in `output_directory`, and estimates the yield.
// Each count is cached under count/ in the staging directory, with the files of `write_count`. For
// the survey's own files, see report/survey_files.h.
[[nodiscard]] SurveyResult RunSurvey(SurveySheet sheet, const SurveyOptions& options,
                                     const OutputDirectory& output_directory,
                                     const CountWriter& write_count, const Context& context);

}  // namespace vinea
