#pragma once

#include <span>
#include <vector>

// Frame selection for adaptation, which bounds the cost of labeling a long video. Frame numbers
// start at 1, and every list is sorted.

namespace vinea {

// At most `budget` frames for the teacher, from the `keyframes` that a count selected by camera
// travel. A long video gives evenly spaced segments of consecutive keyframes, so that they can be
// tracked, and a short one gives frames between its keyframes too.
[[nodiscard]] std::vector<int> SelectFramesToLabel(std::span<const int> keyframes, int budget);

// The frames on which propagated boxes are reliable: the keyframes and their neighbors.
[[nodiscard]] std::vector<int> GetFramesNearKeyframes(std::span<const int> keyframes,
                                                      int frame_count, double frames_per_second);

}  // namespace vinea
