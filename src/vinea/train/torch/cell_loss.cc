#include "vinea/train/torch/cell_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <ranges>

#include "vinea/train/augmentation.h"
#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

// The fraction of the cells in a box that are its positives.
constexpr double kPositiveFraction = 0.22;
constexpr int64_t kMinPositiveCount = 3;
// The standard deviation of the center prior, in box sides.
constexpr double kCenterSigma = 0.3;
// An object with more positives than this gives each a lower weight.
constexpr double kNominalPositiveCount = 16;
// A soft label with this score or more has the target of a manual annotation.
constexpr double kCertainScore = 0.7;
constexpr double kBoxWeight = 2;
// Below this score a teacher's cell is background, and its box is arbitrary.
constexpr double kMinTeacherBoxScore = 0.1;

// One row for each object of a batch, with lengths in CellGrid::GetUnitPx().
struct ObjectTable {
  // Objects x 1 x 2.
  at::Tensor top_left;
  at::Tensor bottom_right;
  // Objects x 1. A negative certainty marks an ignored crowd.
  at::Tensor sample;
  at::Tensor category;
  at::Tensor certainty;
};

ObjectTable UploadObjects(std::span<const std::vector<Annotation>> objects, double unit_px,
                          at::Device device) {
  // The first row is a box that contains no cell, so that the table is never empty.
  std::vector<double> values = {-2, -2, -1, -1, 0, 0, 0};
  const int64_t column_count = std::ssize(values);
  for (const auto& [sample, annotations] : std::views::enumerate(objects)) {
    for (const Annotation& object : annotations) {
      if (object.category == kNoClass) continue;
      const Box box = ScaleBox(object.box, 1 / unit_px, 1 / unit_px);
      const double certainty = object.crowd && !object.score
                                   ? -1
                                   : std::clamp(object.score.value_or(1) / kCertainScore, 0.0, 1.0);
      values.insert(values.end(), {box.x, box.y, box.br().x, box.br().y,
                                   static_cast<double>(sample), 1.0 * object.category, certainty});
    }
  }
  const at::Tensor rows =
      CopyToDevice(at::tensor(values).to(at::kFloat), device).view({-1, 1, column_count});
  return {rows.narrow(2, 0, 2), rows.narrow(2, 2, 2), rows.select(2, 4).to(at::kLong),
          rows.select(2, 5).to(at::kLong), rows.select(2, 6)};
}

// Cells x 2, in CellGrid::GetUnitPx().
at::Tensor UploadCellCenters(const CellGrid& grid, at::Device device) {
  std::vector<float> values;
  for (int cell = 0; cell < grid.GetCellCount(); ++cell) {
    const cv::Point2f center = grid.GetCenter(cell) / grid.GetUnitPx();
    values.insert(values.end(), {center.x, center.y});
  }
  return CopyToDevice(at::tensor(values), device).view({-1, 2});
}

// As CellGrid::DecodeBox(). The clamp is straight-through, so a saturated output still gets a
// gradient.
at::Tensor DecodeDistances(const at::Tensor& output) {
  const at::Tensor logarithms = output.narrow(-1, 0, CellGrid::kSides);
  return (logarithms - (logarithms.detach() - CellGrid::kMaxLogDistance).relu()).exp();
}

at::Tensor GetLogits(const at::Tensor& output) { return output.slice(-1, CellGrid::kSides); }

// Of boxes that are distances from one point to their left, top, right and bottom sides.
at::Tensor ComputeArea(const at::Tensor& distances) {
  const std::vector<at::Tensor> sides = distances.unbind(-1);
  return (sides[0] + sides[2]) * (sides[1] + sides[3]);
}

at::Tensor CountPositives(const at::Tensor& cell_count) {
  return (cell_count * kPositiveFraction).round().clamp_min(kMinPositiveCount);
}

at::Tensor ComputeObjectWeights(const at::Tensor& positive_count) {
  return (positive_count / kNominalPositiveCount).rsqrt();
}

}  // namespace

CellTargets AssignCellTargets(const CellGrid& grid, const at::Tensor& output,
                              std::span<const std::vector<Annotation>> objects) {
  const c10::NoGradGuard no_gradients;
  const ObjectTable table = UploadObjects(objects, grid.GetUnitPx(), output.device());
  const at::Tensor centers = UploadCellCenters(grid, output.device());
  const at::Tensor sample = table.sample.flatten();

  // These are objects x cells.
  const at::Tensor distances = at::cat({centers - table.top_left, table.bottom_right - centers}, 2);
  const at::Tensor inside = distances.amin(2) > 0;
  const at::Tensor predicted = DecodeDistances(output).index_select(0, sample);
  const at::Tensor intersection = ComputeArea(predicted.minimum(distances));
  const at::Tensor iou =
      intersection / (ComputeArea(predicted) + ComputeArea(distances) - intersection);
  const at::Tensor offsets = (centers - (table.top_left + table.bottom_right) / 2) /
                             ((table.bottom_right - table.top_left) * kCenterSigma);
  const at::Tensor alignment =
      at::where(inside, iou.pow(3) * (offsets.square().sum(2) / -2).exp() + 1e-12, 0);

  const at::Tensor positive_count = CountPositives(inside.sum(1, /*keepdim=*/true));
  const int64_t max_count = std::min<int64_t>(
      grid.GetCellCount(), kMinPositiveCount + cvCeil(kPositiveFraction * grid.GetCellCount()));
  const at::Tensor ranked = std::get<0>(alignment.topk(max_count, 1));
  const at::Tensor ignored = table.certainty < 0;
  const at::Tensor positive =
      inside & ignored.logical_not() &
      (alignment >= ranked.gather(1, positive_count.to(at::kLong).clamp_max(max_count) - 1));
  const at::Tensor positive_iou = at::where(positive, iou, -1);
  const at::Tensor scores = table.certainty * positive_iou.amax(1, /*keepdim=*/true) *
                            (alignment / ranked.narrow(1, 0, 1)).sqrt();
  const at::Tensor object_weights = at::where(ignored, 0, ComputeObjectWeights(positive_count));

  // These are samples x cells. A cell that is a positive of several objects gets the one with the
  // highest IoU, and a cell without an object gets row 0.
  const auto reduce = [&](const at::Tensor& values, double initial, const char* reduction) {
    return at::full({output.size(0), grid.GetCellCount()}, initial, values.options())
        .scatter_reduce(0, table.sample.expand_as(values), values, reduction);
  };
  const at::Tensor best_iou = reduce(positive_iou, -1, "amax");
  const at::Tensor is_owner = positive & (positive_iou == best_iou.index_select(0, sample));
  const at::Tensor rows = at::arange(sample.size(0), sample.options()).unsqueeze(1);
  const at::Tensor owner = reduce(is_owner * rows, 0, "amax");
  const at::Tensor assigned = owner > 0;
  const auto select = [&](const at::Tensor& values) {
    return values.expand_as(iou).gather(0, owner);
  };
  const at::Tensor cell_scores = at::where(assigned, select(scores), 0);
  const at::Tensor classes = at::arange(grid.class_count, sample.options());
  return {.weights = at::where(assigned, select(object_weights),
                               reduce(at::where(inside, object_weights, 1), 1, "amin")),
          .scores = cell_scores.unsqueeze(2) * (select(table.category).unsqueeze(2) == classes),
          .distances = at::where(
              assigned.unsqueeze(2),
              distances.gather(0, owner.unsqueeze(2).expand({-1, -1, CellGrid::kSides})), 1),
          .box_weights = cell_scores};
}

CellTargets MakeDistillationTargets(const at::Tensor& teacher_output) {
  constexpr double kCellsPerUnitArea =
      CellGrid::kCellsPerPosition * CellGrid::kUnitStrides * CellGrid::kUnitStrides;
  const at::Tensor scores = GetLogits(teacher_output).sigmoid();
  const at::Tensor distances = DecodeDistances(teacher_output).clamp_min(1e-3);
  const at::Tensor best_scores = scores.amax(2);
  const at::Tensor foreground = best_scores >= kMinTeacherBoxScore;
  const at::Tensor object_weights =
      ComputeObjectWeights(CountPositives(ComputeArea(distances) * kCellsPerUnitArea));
  return {.weights = at::where(foreground, object_weights, 1),
          .scores = scores,
          .distances = distances,
          .box_weights = best_scores * foreground};
}

TensorLoss ComputeCellLoss(const at::Tensor& output, const CellTargets& targets) {
  const at::Tensor logits = GetLogits(output);
  const at::Tensor focal =
      at::binary_cross_entropy_with_logits(logits, targets.scores, {}, {}, at::Reduction::None) *
      (logits.sigmoid() - targets.scores).square();

  const at::Tensor predicted = DecodeDistances(output);
  const at::Tensor intersection = ComputeArea(predicted.minimum(targets.distances));
  const at::Tensor union_area =
      ComputeArea(predicted) + ComputeArea(targets.distances) - intersection;
  const at::Tensor hull = ComputeArea(predicted.maximum(targets.distances));
  const at::Tensor giou_loss = 2 - intersection / union_area - union_area / hull;

  const at::Tensor box_weights = targets.weights * targets.box_weights;
  return {(targets.weights * focal.sum(2) + kBoxWeight * box_weights * giou_loss).sum(),
          box_weights.sum()};
}

}  // namespace vinea
