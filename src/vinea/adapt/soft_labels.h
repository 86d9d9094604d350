#pragma once

#include <span>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/dataset/dataset.h"

namespace vinea {

// The labels of one keyframe, from the teacher's `detections` and the confident tracks in
// `tracked`, each with its track's score. A track's box and score are averaged with those of its
// detection; its score is halved if it has none. Unmatched detections become soft labels: crowds
// with a score.
[[nodiscard]] std::vector<Annotation> BlendWithTracks(std::span<const Detection> detections,
                                                      std::span<const Annotation> tracked);

}  // namespace vinea
