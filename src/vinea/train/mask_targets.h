#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

#include "vinea/core/rng.h"
#include "vinea/dataset/dataset.h"
#include "vinea/model/mask_head.h"

namespace vinea {

// A region of one sample of a batch.
struct BatchRegion {
  int sample_index = 0;
  Box box;
};

struct MaskExamples {
  // The mask head's input regions.
  std::vector<BatchRegion> regions;
  // The target of each region, from 0 to 1, in the order of the head's outputs.
  std::vector<float> targets;
};

// Samples `count` of the masked objects, or none if there is none. Some get their exact box, like a
// manual annotation, and the others a jittered box, like a detection.
[[nodiscard]] MaskExamples SampleMaskExamples(std::span<const std::vector<Annotation>> annotations,
                                              const MaskGrid& grid, int count, Rng& rng);

}  // namespace vinea
