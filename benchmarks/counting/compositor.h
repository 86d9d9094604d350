#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "vinea/synth/still_image.h"

namespace vinea::benchmark {

// A textured rectangle parallel to the row.
struct Sprite {
  cv::Mat4b bgra;
  cv::Point3f center_m;
  cv::Size2f size_m;
  float roll_rad = 0;
  // The amplitude of its motion in the wind.
  float sway_m = 0;
  // From 1; 0 if it is not a bunch.
  int bunch_id = 0;
  bool in_background_row = false;
};

// `sprites` must be sorted by ascending z. Each visible bunch is annotated with
// its id, the box of its visible pixels, and their fraction of all its pixels as `visibility`.
[[nodiscard]] RenderedView CompositeSprites(std::span<const Sprite> sprites,
                                            const PinholeCamera& camera, float time_s);

}  // namespace vinea::benchmark
