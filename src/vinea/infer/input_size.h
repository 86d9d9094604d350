#pragma once

#include <span>

#include "vinea/core/detection.h"

namespace vinea {

// The square root of the area.
[[nodiscard]] double ComputeSidePx(cv::Size2d size);

// The nearest valid input size for a network with `stride_px`. Resizing an image to it changes the
// aspect ratio by a few percent, and needs no padding.
[[nodiscard]] cv::Size RoundToStride(cv::Size2d size, int stride_px);

// The input size, as ComputeSidePx(), at which the weighted mean size of `detections` is
// `object_px`. It is `initial_px` without detections, and is clamped to a range around that.
[[nodiscard]] float EstimateInputPx(std::span<const Detection> detections, cv::Size image_size,
                                    float object_px, float initial_px);

}  // namespace vinea
