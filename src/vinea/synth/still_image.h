#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/synth/camera.h"

namespace vinea {

struct RenderedView {
  cv::Mat bgr;
  // One for each visible bunch of the near row: the box and mask of its visible part, and its id.
  // One with under a fifth of it in view, or only a few pixels, is marked as `crowd`.
  std::vector<Annotation> bunches;
  // The same for the background row, which real datasets leave unlabeled.
  std::vector<Annotation> background_bunches;
};

namespace synth {

struct Scene;
struct Style;

// A bunch's id is its index in the scene plus 1.
[[nodiscard]] RenderedView RenderImage(const Scene& scene, const Style& style,
                                       const PinholeCamera& camera);

}  // namespace synth
}  // namespace vinea
