#pragma once

#include <optional>
#include <vector>

#include "vinea/flow/sparse_flow.h"
#include "vinea/sfm/camera.h"

namespace vinea {

// The pose of a second frame, with the first at the origin and the points' median depth as the
// unit. Returns nullopt if a pure rotation explains `matches`, if there are too few inliers, or if
// the baseline is too short.
[[nodiscard]] std::optional<Pose> InitializeTwoView(const Camera& camera,
                                                    const std::vector<PointMatch>& matches,
                                                    double noise_px);

}  // namespace vinea
