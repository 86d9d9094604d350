#pragma once

#include <span>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/dataset/dataset.h"

namespace vinea {

// The tracks of the bunches that are visible, and not marked `crowd`, for at least half a second in
// total. Element i of `frames` is RenderedView::bunches of frame i + 1. `crowd` annotations yield
// no box, and the tracks keep the ids of their bunches.
[[nodiscard]] std::vector<Track> BuildGroundTruthTracks(
    std::span<const std::vector<Annotation>> frames, double frames_per_second);

}  // namespace vinea
