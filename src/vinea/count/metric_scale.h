#pragma once

#include "vinea/count/count_result.h"
#include "vinea/track/tracker.h"

namespace vinea {

// Scales the map so that the camera's path from `result.start_s` to `result.end_s` spans
// `result.length_m` along the row. Sets `meters_per_unit`, and the `along_m`, `length_cm` and
// `width_cm` of each bunch that has a landmark. If too little of the stretch has camera poses, it
// adds a warning instead. Does nothing without `length_m`.
void AddMetricMeasurements(const TrackingResult& tracked, CountResult& result);

}  // namespace vinea
