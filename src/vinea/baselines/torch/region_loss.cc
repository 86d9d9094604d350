#include "vinea/baselines/torch/region_loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/smooth_l1_loss.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <ranges>

#include "vinea/train/augmentation.h"
#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

// Fewer than the published 256 and 512, since a sample is a small part of an image.
constexpr size_t kSampledAnchorCount = 64;
constexpr size_t kSampledRegionCount = 48;
constexpr double kAnchorObjectIou = 0.7;
constexpr double kAnchorBackgroundIou = 0.3;
constexpr double kRegionObjectIou = 0.5;
// The smooth L1 loss is quadratic up to this error.
constexpr double kSmoothL1Beta = 1.0 / 9;

bool IsTrainingTarget(const Annotation& object) {
  return !object.crowd && object.category != kNoClass;
}

struct Match {
  const Annotation* object = nullptr;
  double iou = 0;
  bool in_crowd = false;
};

Match FindBestMatch(const Box& box, std::span<const Annotation> objects) {
  Match match;
  for (const Annotation& object : objects) {
    if (object.crowd) match.in_crowd |= ComputeIntersectionArea(box, object.box) > box.area() / 2;
    const double iou = IsTrainingTarget(object) ? ComputeIou(box, object.box) : 0;
    if (iou > match.iou) match = {&object, iou, match.in_crowd};
  }
  return match;
}

template <typename T>
void SubsampleInPlace(std::vector<T>& items, size_t max_count, Rng& rng) {
  max_count = std::min(max_count, items.size());
  for (size_t index = 0; index < max_count; ++index) {
    std::swap(items[index], items[index + rng.SampleIndex(items.size() - index)]);
  }
  items.resize(max_count);
}

// Values of a head's flattened output, and the target of each.
struct SparseTargets {
  std::vector<int64_t> indices;
  std::vector<float> values;

  void Add(size_t index, double value) {
    indices.push_back(static_cast<int64_t>(index));
    values.push_back(static_cast<float>(value));
  }
  void AddDeltas(size_t first, const BoxDelta& delta, const BoxDelta& units) {
    for (size_t index = 0; index < delta.size(); ++index)
      Add(first + index, delta.at(index) / units.at(index));
  }
  [[nodiscard]] at::Tensor SelectOutputs(const at::Tensor& output) const {
    return output.flatten().index_select(0, CopyToDevice(at::tensor(indices), output.device()));
  }
  [[nodiscard]] at::Tensor UploadValues(at::Device device) const {
    return CopyToDevice(at::tensor(values), device);
  }
};

at::Tensor ComputeRegressionLoss(const at::Tensor& output, const SparseTargets& deltas) {
  return at::smooth_l1_loss(deltas.SelectOutputs(output), deltas.UploadValues(output.device()),
                            at::Reduction::Sum, kSmoothL1Beta);
}

// Adds the targets of one sample, whose values start at `offset`.
void SampleAnchorTargets(const ProposalGrid& grid, size_t offset,
                         std::span<const Annotation> objects, Rng& rng, SparseTargets& objectness,
                         SparseTargets& deltas) {
  std::vector<Box> anchors;
  for (int level = 0; level < ProposalGrid::kLevels; ++level) {
    anchors.append_range(grid.GenerateAnchors(level));
  }
  std::vector<Match> matches(anchors.size());
  std::ranges::transform(anchors, matches.begin(),
                         [&](const Box& anchor) { return FindBestMatch(anchor, objects); });
  // An object is also assigned its highest-IoU anchors, regardless of the threshold.
  for (const Annotation& object : objects) {
    if (!IsTrainingTarget(object)) continue;
    const auto compute_iou = [&](const Box& anchor) { return ComputeIou(anchor, object.box); };
    const double max_iou = compute_iou(std::ranges::max(anchors, {}, compute_iou));
    for (size_t index = 0; index < anchors.size(); ++index) {
      if (max_iou > 0 && compute_iou(anchors[index]) > max_iou - 1e-9)
        matches[index] = {&object, 1};
    }
  }
  std::vector<size_t> sample;
  std::vector<size_t> background;
  for (size_t index = 0; index < anchors.size(); ++index) {
    const Match& match = matches[index];
    if (match.iou >= kAnchorObjectIou) sample.push_back(index);
    if (match.iou < kAnchorBackgroundIou && !match.in_crowd) background.push_back(index);
  }
  SubsampleInPlace(sample, kSampledAnchorCount / 2, rng);
  SubsampleInPlace(background, kSampledAnchorCount - sample.size(), rng);
  sample.append_range(background);

  for (const size_t index : sample) {
    const size_t first = offset + index * ProposalGrid::kValues;
    const bool positive = matches[index].iou >= kAnchorObjectIou;
    objectness.Add(first, positive ? 1 : 0);
    if (!positive) continue;
    deltas.AddDeltas(first + 1, ComputeBoxDelta(anchors[index], matches[index].object->box),
                     {1, 1, 1, 1});
  }
}

}  // namespace

TensorLoss ComputeProposalLoss(const ProposalGrid& grid, const at::Tensor& output,
                               std::span<const std::vector<Annotation>> objects, Rng& rng) {
  SparseTargets objectness;
  SparseTargets deltas;
  for (const auto& [sample, annotations] : std::views::enumerate(objects)) {
    SampleAnchorTargets(grid, sample * output.size(1), annotations, rng, objectness, deltas);
  }
  const at::Tensor cross_entropy = at::binary_cross_entropy_with_logits(
      objectness.SelectOutputs(output), objectness.UploadValues(output.device()), {}, {},
      at::Reduction::Sum);
  return {(cross_entropy + ComputeRegressionLoss(output, deltas)) / double{kSampledAnchorCount},
          at::scalar_tensor(std::ssize(objects), output.options())};
}

std::vector<Box> SampleRegions(std::vector<Box> proposals, std::span<const Annotation> objects,
                               Rng& rng) {
  for (const Annotation& object : objects) {
    if (IsTrainingTarget(object)) proposals.push_back(object.box);
  }
  std::vector<Box> sample;
  std::vector<Box> background;
  for (const Box& box : proposals) {
    if (!(box.width >= 1 && box.height >= 1)) continue;
    const Match match = FindBestMatch(box, objects);
    if (match.iou >= kRegionObjectIou) {
      sample.push_back(box);
    } else if (!match.in_crowd) {
      background.push_back(box);
    }
  }
  SubsampleInPlace(
      sample, kSampledRegionCount - std::min(background.size(), kSampledRegionCount * 3 / 4), rng);
  SubsampleInPlace(background, kSampledRegionCount - sample.size(), rng);
  sample.append_range(background);
  return sample;
}

at::Tensor ComputeRegionLoss(const RegionRow& layout, const at::Tensor& output,
                             std::span<const BatchRegion> regions,
                             std::span<const std::vector<Annotation>> objects) {
  // The background is class 0.
  std::vector<int64_t> classes;
  SparseTargets deltas;
  for (const auto& [row, region] : std::views::enumerate(regions)) {
    const Match match = FindBestMatch(region.box, objects[region.sample_index]);
    classes.push_back(match.iou >= kRegionObjectIou ? match.object->category + 1 : 0);
    if (classes.back() == 0) continue;
    deltas.AddDeltas(row * layout.GetSize() + layout.GetDeltaOffset(match.object->category),
                     ComputeBoxDelta(region.box, match.object->box), RegionRow::kDeltaUnits);
  }
  const at::Tensor cross_entropy = at::cross_entropy_loss(
      output.narrow(1, RegionRow::kCorners, 1 + layout.class_count),
      CopyToDevice(at::tensor(classes), output.device()), {}, at::Reduction::Sum);
  return (cross_entropy + ComputeRegressionLoss(output, deltas)) / double{kSampledRegionCount};
}

}  // namespace vinea
