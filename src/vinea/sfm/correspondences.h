#pragma once

#include <vector>

#include "vinea/sfm/observation.h"
#include "vinea/sfm/reconstruction.h"

namespace vinea {

// The geometric consistency block of Ciarfuglia et al. 2023 by structure from motion: two pixels
// correspond when they observe the same point, and so have the same id here. Where depth is
// unobservable, 2D tracks substitute for points. Element i is for frame i + 1.
[[nodiscard]] std::vector<Observations> ExtractCorrespondences(
    const Reconstruction& reconstruction);

}  // namespace vinea
