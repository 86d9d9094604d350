#pragma once

#include <span>
#include <vector>

#include "vinea/baselines/networks/anchors.h"
#include "vinea/dataset/dataset.h"
#include "vinea/train/torch/loss.h"

namespace vinea {

// The anchors assigned to `box`: those whose sides are within a factor of four of its own, in the
// cell of its center and in the two nearest 4-connected cells.
[[nodiscard]] std::vector<AnchorGrid::Anchor> AssignAnchors(const AnchorGrid& grid, const Box& box);

// IoU, less penalties for the distance of the centers and the difference in aspect ratio (Zheng et
// al. 2020). Each row of `a` and `b` is a box's center and size.
[[nodiscard]] at::Tensor ComputeCompleteIou(const at::Tensor& a, const at::Tensor& b);

// YOLOv5's loss: complete IoU for the boxes, and cross-entropy for objectness and classes. The
// anchors of a crowd are ignored. `objects` has one entry for each sample, whose normalizer is 1.
[[nodiscard]] TensorLoss ComputeAnchorLoss(const AnchorGrid& grid, const at::Tensor& output,
                                           std::span<const std::vector<Annotation>> objects);

}  // namespace vinea
