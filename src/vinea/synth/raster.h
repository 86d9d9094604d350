#pragma once

#include <opencv2/core/mat.hpp>

#include "vinea/synth/camera.h"
#include "vinea/synth/scene.h"

namespace vinea::synth {

inline constexpr int kBackground = -1;

// The nearest primitive at each pixel.
struct Raster {
  // An index into the scene's berries, then its leaves, then its rods; or kBackground.
  cv::Mat1i primitive;
  // In 1/m; 0 on the background.
  cv::Mat1f inverse_depth;
};

[[nodiscard]] Raster Rasterize(const Scene& scene, const PinholeCamera& camera);

}  // namespace vinea::synth
