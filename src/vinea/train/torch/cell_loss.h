#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/model/cells.h"
#include "vinea/train/torch/loss.h"

// The loss of the anchor-free head. Every `output` is samples x cells x
// CellGrid::GetValuesPerCell().

namespace vinea {

// What each cell should predict.
struct CellTargets {
  // Samples x cells: the weight of a cell's losses; 0 inside a crowd.
  at::Tensor weights;
  // Samples x cells x classes; 0 for background.
  at::Tensor scores;
  // Samples x cells x 4: positive distances to the box's sides, in CellGrid::GetUnitPx().
  at::Tensor distances;
  // Samples x cells: the weight of the box loss within a cell's losses.
  at::Tensor box_weights;
};

// Task-aligned assignment (Feng et al. 2021): each object gets the cells near its center whose
// boxes overlap it most, with a target score that grows with that IoU. An object with a score of
// its own, crowd or not, is a soft label, whose target is scaled by that score. Any other crowd is
// ignored. `objects` has one entry for each sample.
[[nodiscard]] CellTargets AssignCellTargets(const CellGrid& grid, const at::Tensor& output,
                                            std::span<const std::vector<Annotation>> objects);

// A teacher's predictions on the same grid, as soft targets.
[[nodiscard]] CellTargets MakeDistillationTargets(const at::Tensor& teacher_output);

// Quality focal loss (Li et al. 2020) on the scores plus generalised IoU loss (Rezatofighi et al.
// 2019) on the boxes.
[[nodiscard]] TensorLoss ComputeCellLoss(const at::Tensor& output, const CellTargets& targets);

}  // namespace vinea
