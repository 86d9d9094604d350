#pragma once

#include <opencv2/core/mat.hpp>

#include "vinea/core/rng.h"

namespace vinea {

// A class-agnostic training object. A mask head trained only on grapes segments by appearance; with
// these it segments any object that fills the box, which other fruit requires.
struct SyntheticShape {
  cv::Mat bgr;
  // From 0 to 255, and of the same size.
  cv::Mat alpha;
};

// A round, lobed or polygonal shape about `side_px` across. Its color is often, and its texture
// sometimes, sampled from `scene`, so that neither alone separates it from the background.
[[nodiscard]] SyntheticShape MakeSyntheticShape(const cv::Mat& scene, double side_px, Rng& rng);

}  // namespace vinea
