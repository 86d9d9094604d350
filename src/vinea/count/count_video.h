#pragma once

#include "vinea/core/progress.h"
#include "vinea/count/count_options.h"
#include "vinea/count/count_result.h"
#include "vinea/count/detection_source.h"
#include "vinea/media/take.h"

namespace vinea {

// Detects, tracks and measures the bunches of `video`. It writes nothing: see report/count_files.h.
// Throws InputError for invalid options, an unreadable video or one of a single frame, and manual
// edits that were made for another result.
[[nodiscard]] CountResult CountVideo(const Take& video, const DetectionSource& source,
                                     const CountOptions& options, const Context& context);

}  // namespace vinea
