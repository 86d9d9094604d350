#pragma once

#include <span>

#include "vinea/survey/sheet.h"
#include "vinea/survey/stretch_cache.h"
#include "vinea/survey/survey_result.h"

namespace vinea {

// A copied video would enter the yield twice. Each of these throws one InputError that lists every
// copy with its original.

// Finds files with equal bytes, before anything is counted.
void RejectIdenticalFiles(const SurveySheet& sheet, StretchCache& cache);

// Finds videos with equal tracks, such as a copy in another container or without its metadata.
// `videos` has one element for each of the sheet's lines.
void RejectIdenticalTracks(const SurveySheet& sheet, std::span<const SurveyedVideo> videos);

}  // namespace vinea
