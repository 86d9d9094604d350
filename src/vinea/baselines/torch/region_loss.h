#pragma once

#include <span>
#include <vector>

#include "vinea/baselines/networks/regions.h"
#include "vinea/train/mask_targets.h"
#include "vinea/train/torch/loss.h"

// Mask R-CNN's box losses (Ren et al. 2015). Each is cross-entropy plus a smooth L1 loss on the
// regression deltas of the positives, summed over the samples, of which `objects` has one entry
// each. A box inside a crowd is never a negative.

namespace vinea {

// Over a random subset of the anchors, at most half of them positive. Each sample's normalizer
// is 1.
[[nodiscard]] TensorLoss ComputeProposalLoss(const ProposalGrid& grid, const at::Tensor& output,
                                             std::span<const std::vector<Annotation>> objects,
                                             Rng& rng);

// The second stage's training regions: a random subset of `proposals` and the ground-truth boxes,
// at most a quarter of them positive unless there are too few negatives.
[[nodiscard]] std::vector<Box> SampleRegions(std::vector<Box> proposals,
                                             std::span<const Annotation> objects, Rng& rng);

// `output` has a row for each of `regions`.
[[nodiscard]] at::Tensor ComputeRegionLoss(const RegionRow& layout, const at::Tensor& output,
                                           std::span<const BatchRegion> regions,
                                           std::span<const std::vector<Annotation>> objects);

}  // namespace vinea
