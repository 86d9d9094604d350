#pragma once

#include <span>
#include <vector>

#include "vinea/survey/survey_result.h"

namespace vinea {

// Throws InputError if `manual_edits` were made for other results than those of `videos`.
void RejectStaleEdits(std::span<const ManualEdit> manual_edits,
                      std::span<const SurveyedVideo> videos);

// Applies the manual edits, and computes the yield estimate and the distributions. `videos` has one
// element for each line of `sheet`.
[[nodiscard]] SurveyResult CombineStretches(SurveySheet sheet, std::vector<SurveyedVideo> videos,
                                            std::span<const ManualEdit> manual_edits = {});

// Keeps only the kMaxThumbnailCount least probable thumbnails, and the kMaxPreviewFrameCount frames
// with the least probable bunches. Calling it after each count bounds the memory use.
void KeepLeastCertainImages(std::span<SurveyedVideo> videos);

}  // namespace vinea
