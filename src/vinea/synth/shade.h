#pragma once

#include <opencv2/core/mat.hpp>

#include "vinea/synth/camera.h"
#include "vinea/synth/raster.h"
#include "vinea/synth/scene.h"
#include "vinea/synth/style.h"

namespace vinea::synth {

// Returns the image as 8-bit BGR. Textures and sun patches are functions of the world position, so
// they stay fixed on their surfaces as the camera moves.
[[nodiscard]] cv::Mat ShadeRaster(const Scene& scene, const Style& style,
                                  const PinholeCamera& camera, const Raster& raster);

}  // namespace vinea::synth
