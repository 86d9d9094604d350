#include "vinea/baselines/torch/anchor_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <ranges>

#include "vinea/train/augmentation.h"
#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

using Anchor = AnchorGrid::Anchor;

constexpr double kMaxSideRatio = 4;
// The published gains are for 640 pixels a side and 80 classes, and scale with both.
constexpr double kBoxGain = 0.05;
constexpr double kObjectGain = 1.0 / (640 * 640);
constexpr double kClassGain = 0.5 / 80;
constexpr std::array kObjectBalance = {4.0, 1.0, 0.4};

// Pairs of an anchor and its assigned object.
struct AnchorMatches {
  // Among all the anchors of the batch.
  std::vector<int64_t> indices;
  std::vector<int64_t> levels;
  std::vector<int64_t> categories;
  // For each pair, in cells of its level: the anchor's size, the object's center from the anchor's
  // cell, and the object's size.
  std::vector<double> geometry;
  // Of the objectness loss of every anchor of the batch.
  std::vector<double> objectness_weights;
};

AnchorMatches MatchAnchors(const AnchorGrid& grid,
                           std::span<const std::vector<Annotation>> objects) {
  AnchorMatches matches;
  for (const std::vector<Annotation>& annotations : objects) {
    std::vector<double>& weights = matches.objectness_weights;
    const size_t first = weights.size();
    grid.ForEach([&](const Anchor& anchor) {
      weights.push_back(kObjectGain * grid.input_px.area() * kObjectBalance.at(anchor.level) /
                        grid.GetAnchorCount(anchor.level));
    });
    for (const Annotation& object : annotations) {
      const bool ignored = object.crowd && !object.score;
      if (!ignored && (object.crowd || object.category == kNoClass)) continue;
      for (const Anchor& anchor : AssignAnchors(grid, object.box)) {
        const size_t index = first + grid.GetOffset(anchor) / grid.GetValuesPerAnchor();
        if (ignored) {
          weights[index] *= -std::copysign(1, weights[index]);
          continue;
        }
        const double scale = 1.0 / AnchorGrid::GetStridePx(anchor.level);
        const cv::Size2d shape = AnchorGrid::GetAnchorSizePx(anchor.level, anchor.shape) * scale;
        const Box box = ScaleBox(object.box, scale, scale) - cv::Point2d(anchor.cell);
        matches.indices.push_back(static_cast<int64_t>(index));
        matches.levels.push_back(anchor.level);
        matches.categories.push_back(object.category);
        matches.geometry.insert(
            matches.geometry.end(),
            {shape.width, shape.height, GetCenter(box).x, GetCenter(box).y, box.width, box.height});
      }
    }
  }
  // A negative weight marks an anchor of a crowd, which is ignored unless it has an object too.
  for (const int64_t index : matches.indices) {
    matches.objectness_weights[index] = std::abs(matches.objectness_weights[index]);
  }
  for (double& weight : matches.objectness_weights) weight = std::max(weight, 0.0);
  return matches;
}

at::Tensor ComputeCrossEntropy(const at::Tensor& logits, const at::Tensor& targets) {
  return at::binary_cross_entropy_with_logits(logits, targets, {}, {}, at::Reduction::None);
}

}  // namespace

std::vector<Anchor> AssignAnchors(const AnchorGrid& grid, const Box& box) {
  std::vector<Anchor> anchors;
  for (int level = 0; level < AnchorGrid::kLevels; ++level) {
    const cv::Point2d center = GetCenter(box) / AnchorGrid::GetStridePx(level);
    const cv::Point center_cell(cvFloor(center.x), cvFloor(center.y));
    const cv::Point horizontal_step(center.x - center_cell.x < 0.5 ? -1 : 1, 0);
    const cv::Point vertical_step(0, center.y - center_cell.y < 0.5 ? -1 : 1);
    for (int shape = 0; shape < AnchorGrid::kAnchorsPerCell; ++shape) {
      const cv::Size2d size = AnchorGrid::GetAnchorSizePx(level, shape);
      if (std::max({box.width / size.width, size.width / box.width, box.height / size.height,
                    size.height / box.height}) >= kMaxSideRatio) {
        continue;
      }
      for (const cv::Point cell :
           {center_cell, center_cell + horizontal_step, center_cell + vertical_step}) {
        if (cv::Rect({}, grid.GetGridSize(level)).contains(cell))
          anchors.push_back({level, cell, shape});
      }
    }
  }
  return anchors;
}

at::Tensor ComputeCompleteIou(const at::Tensor& a, const at::Tensor& b) {
  const auto get_center = [](const at::Tensor& boxes) { return boxes.narrow(1, 0, 2); };
  const auto get_size = [](const at::Tensor& boxes) { return boxes.narrow(1, 2, 2); };
  const auto get_corner = [&](const at::Tensor& boxes, double sign) {
    return get_center(boxes) + sign / 2 * get_size(boxes);
  };
  const auto get_area = [](const at::Tensor& size) {
    return size.select(1, 0) * size.select(1, 1);
  };
  const auto get_angle = [](const at::Tensor& boxes) {
    return boxes.select(1, 2).atan2(boxes.select(1, 3));
  };
  const at::Tensor intersection = get_area(
      (get_corner(a, 1).minimum(get_corner(b, 1)) - get_corner(a, -1).maximum(get_corner(b, -1)))
          .relu());
  const at::Tensor iou =
      intersection / (get_area(get_size(a)) + get_area(get_size(b)) - intersection);
  const at::Tensor hull =
      get_corner(a, 1).maximum(get_corner(b, 1)) - get_corner(a, -1).minimum(get_corner(b, -1));
  const at::Tensor distance =
      (get_center(a) - get_center(b)).square().sum(1) / hull.square().sum(1);
  const at::Tensor aspect = ((get_angle(a) - get_angle(b)) * (2 / std::numbers::pi)).square();
  return iou - distance - aspect.square() / (1 - iou + aspect + 1e-7);
}

TensorLoss ComputeAnchorLoss(const AnchorGrid& grid, const at::Tensor& output,
                             std::span<const std::vector<Annotation>> objects) {
  const AnchorMatches matches = MatchAnchors(grid, objects);
  const auto upload = [&](const auto& values, at::ScalarType type) {
    return CopyToDevice(at::tensor(values).to(type), output.device());
  };
  const at::Tensor anchors = output.view({-1, grid.GetValuesPerAnchor()});
  const at::Tensor indices = upload(matches.indices, at::kLong);
  const at::Tensor matched = anchors.index_select(0, indices);
  const at::Tensor geometry = upload(matches.geometry, at::kFloat).view({indices.size(0), 6});

  // As AnchorGrid::DecodeBox().
  const at::Tensor doubled = 2 * matched.narrow(1, 0, 4).sigmoid();
  const at::Tensor predicted = at::cat(
      {doubled.narrow(1, 0, 2) - 0.5, doubled.narrow(1, 2, 2).square() * geometry.narrow(1, 0, 2)},
      1);
  const at::Tensor iou = ComputeCompleteIou(predicted, geometry.narrow(1, 2, 4));
  at::Tensor match_losses = kBoxGain * (1 - iou);
  if (grid.class_count > 1) {
    const at::Tensor one_hot = upload(matches.categories, at::kLong).unsqueeze(1) ==
                               at::arange(grid.class_count, indices.options());
    match_losses =
        match_losses + kClassGain * ComputeCrossEntropy(matched.slice(1, AnchorGrid::kFirstClass),
                                                        one_hot.to(at::kFloat))
                                        .sum(1);
  }
  // The mean over the matches of each level.
  const at::Tensor levels = upload(matches.levels, at::kLong);
  const at::Tensor sample_count = at::scalar_tensor(std::ssize(objects), output.options());
  const at::Tensor match_weights = sample_count / levels.bincount().index_select(0, levels);

  const at::Tensor objectness = anchors.select(1, AnchorGrid::kObject);
  const at::Tensor targets =
      at::zeros_like(objectness).scatter_reduce(0, indices, iou.detach(), "amax");
  return {(match_weights * match_losses).sum() + (upload(matches.objectness_weights, at::kFloat) *
                                                  ComputeCrossEntropy(objectness, targets))
                                                     .sum(),
          sample_count};
}

}  // namespace vinea
