#pragma once

#include <cstdint>

#include "vinea/infer/box_masks.h"

// The three mask refiners of Ciarfuglia et al. 2023, with that paper's parameters.

namespace vinea {

enum class Refiner : uint8_t { kNone, kEdges, kDilation, kSlic, kGrabCut };

struct RefineOptions {
  Refiner refiner = Refiner::kEdges;
  // The side of the elliptical structuring element for dilation and GrabCut.
  int kernel_px = 5;
  // About how many superpixels SLIC starts from, over the whole image.
  int superpixels = 2000;
  // The distance in CIELAB that weighs as much as one superpixel's width, as in scikit-image.
  float compactness = 0.1F;
  // A superpixel is added to the mask if more than this fraction of it is covered.
  double add_fraction = 0.7;
  // A superpixel is removed from the mask if less than this fraction of it is covered.
  double remove_fraction = 0.3;
  // GrabCut's uncertain band is one morphology pass wide per this many pixels of the box's shorter
  // side.
  int box_px_per_pass = 40;
  int grabcut_iterations = 1;

  // Throws OptionError if a value is out of range.
  void Check() const;
};

[[nodiscard]] MaskRefiner MakeMaskRefiner(const RefineOptions& options);

}  // namespace vinea
