#include "vinea/baselines/networks/regions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace vinea {

BoxDelta ComputeBoxDelta(const Box& from, const Box& to) {
  const cv::Point2d offset = GetCenter(to) - GetCenter(from);
  return {offset.x / from.width, offset.y / from.height, std::log(to.width / from.width),
          std::log(to.height / from.height)};
}

Box ApplyBoxDelta(const Box& box, const BoxDelta& delta) {
  const auto get_scale = [&](int index) {
    return std::exp(std::min<double>(delta.at(index), kMaxLogScale));
  };
  return MakeCenteredBox(GetCenter(box) + cv::Point2d(delta[0] * box.width, delta[1] * box.height),
                         {box.width * get_scale(2), box.height * get_scale(3)});
}

int SelectPyramidLevel(const Box& region) {
  int level = 0;
  while (level + 1 < kPooledLevels && region.area() >= GetMinRegionArea(level + 1)) ++level;
  return level;
}

cv::Size2d ProposalGrid::GetAnchorSizePx(int level, int shape) {
  const double height_scale = std::pow(2, (shape - 1) / 2.0);
  return cv::Size2d(1 / height_scale, height_scale) * (8.0 * GetStridePx(level));
}

std::vector<Box> ProposalGrid::GenerateAnchors(int level) const {
  const int stride_px = GetStridePx(level);
  const std::array shapes = {GetAnchorSizePx(level, 0), GetAnchorSizePx(level, 1),
                             GetAnchorSizePx(level, 2)};
  std::vector<Box> anchors;
  for (int y = 0; y < input_px.height; y += stride_px) {
    for (int x = 0; x < input_px.width; x += stride_px) {
      for (const cv::Size2d shape : shapes) {
        anchors.push_back(MakeCenteredBox({x + stride_px / 2.0, y + stride_px / 2.0}, shape));
      }
    }
  }
  return anchors;
}

std::vector<Box> ProposalGrid::ProposeRegions(std::span<const float> values) const {
  const auto clip = [&](cv::Point2d corner) {
    return cv::Point2d(std::clamp<double>(corner.x, 0, input_px.width),
                       std::clamp<double>(corner.y, 0, input_px.height));
  };
  std::vector<std::pair<float, Box>> kept;
  for (int level = 0; level < kLevels; ++level) {
    const std::vector<Box> anchors = GenerateAnchors(level);
    // The logit of each anchor, negated so that the best sorts first, and its index.
    std::vector<std::pair<float, size_t>> order;
    for (size_t index = 0; index < anchors.size(); ++index) {
      const float logit = values[index * kValues];
      if (std::isfinite(logit)) order.emplace_back(-logit, index);
    }
    const auto count = std::min<ptrdiff_t>(std::ssize(order), kCandidatesPerLevel);
    std::ranges::partial_sort(order, order.begin() + count);
    std::vector<Box> boxes;
    for (const auto& [negated, index] : std::span(order).first(count)) {
      const float* delta = &values[index * kValues + 1];
      const Box box = ApplyBoxDelta(anchors[index], {delta[0], delta[1], delta[2], delta[3]});
      boxes.emplace_back(clip(box.tl()), clip(box.br()));
    }
    for (const int rank : ApplyHardNms(boxes, kNmsIouThreshold, kProposals)) {
      kept.emplace_back(order[rank].first, boxes[rank]);
    }
    values = values.subspan(anchors.size() * kValues);
  }
  std::ranges::stable_sort(kept, {}, [](const auto& entry) { return entry.first; });
  std::vector<Box> proposals(std::min<size_t>(kept.size(), kProposals));
  for (size_t index = 0; index < proposals.size(); ++index) proposals[index] = kept[index].second;
  return proposals;
}

std::vector<int> ApplyHardNms(std::span<const Box> boxes, double iou_threshold, int max_count) {
  std::vector<int> kept;
  for (int index = 0; index < std::ssize(boxes) && std::ssize(kept) < max_count; ++index) {
    const auto is_duplicate = [&](int kept_index) {
      return ComputeIou(boxes[kept_index], boxes[index]) > iou_threshold;
    };
    if (std::ranges::none_of(kept, is_duplicate)) kept.push_back(index);
  }
  return kept;
}

std::vector<double> RegionRow::ComputeProbabilities(const float* row) const {
  std::vector<double> probabilities(row + kCorners, row + GetDeltaOffset(0));
  const double max_logit = std::ranges::max(probabilities);
  for (double& probability : probabilities) probability = std::exp(probability - max_logit);
  const double sum = std::reduce(probabilities.begin(), probabilities.end());
  for (double& probability : probabilities) probability /= sum;
  return probabilities;
}

Box RegionRow::DecodeBox(const float* row, int category) const {
  BoxDelta delta{};
  std::ranges::transform(kDeltaUnits, std::span(row + GetDeltaOffset(category), delta.size()),
                         delta.begin(), std::multiplies());
  return ApplyBoxDelta(GetRegion(row), delta);
}

}  // namespace vinea
