#pragma once

#include <array>

#include "vinea/model/architecture.h"

// Mask R-CNN (He et al. 2017) on a ResNet with a feature pyramid (Lin et al. 2017).

namespace vinea {

[[nodiscard]] std::array<Architecture, 3> MakeMaskRcnnVariants();

// Both stages, on the feature pyramid.
extern const BoxHead kRegionHead;

// The types of its custom operations.
// From the predictions for each level of a ProposalGrid to regions.
inline constexpr std::string_view kProposeRegionsOp = "ProposeRegions";
// From regions and the pyramid's maps to RoiAlign at the level that suits each region's size.
inline constexpr std::string_view kPyramidAlignOp = "PyramidAlign";
// From regions to a row of RegionRow::kCorners values for each.
inline constexpr std::string_view kRegionCornersOp = "RegionCorners";

}  // namespace vinea
