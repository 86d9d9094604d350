#include "vinea/metrics/instance_matcher.h"

#include <algorithm>
#include <deque>

#include "vinea/dataset/polygon.h"

namespace vinea {
namespace {

struct Shape {
  Box bounds;
  double area = 0;
  const Mask* mask = nullptr;
};

std::vector<Shape> MakeShapes(std::span<const Annotation* const> annotations,
                              std::optional<cv::Size> mask_size, std::deque<Mask>& filled_boxes) {
  std::vector<Shape> shapes;
  shapes.reserve(annotations.size());
  for (const Annotation* annotation : annotations) {
    if (!mask_size) {
      shapes.push_back({annotation->box, annotation->box.area()});
      continue;
    }
    const auto& annotated_mask = annotation->mask;
    const Mask& mask = annotated_mask
                           ? *annotated_mask
                           : filled_boxes.emplace_back(FillBox(annotation->box, *mask_size));
    shapes.push_back({ComputeMaskBounds(mask), static_cast<double>(ComputeMaskArea(mask)), &mask});
  }
  return shapes;
}

}  // namespace

InstanceMatcher::InstanceMatcher(std::span<const Annotation* const> ground_truth,
                                 std::span<const Annotation* const> predictions,
                                 std::optional<cv::Size> mask_size, double min_candidate_iou)
    : ground_truth_(ground_truth) {
  for (const Annotation* annotation : ground_truth)
    areas_.push_back(GetAnnotationArea(*annotation));
  if (ground_truth.empty() || predictions.empty()) return;
  std::deque<Mask> filled_boxes;
  const std::vector<Shape> ground_truth_shapes = MakeShapes(ground_truth, mask_size, filled_boxes);
  const std::vector<Shape> predicted_shapes = MakeShapes(predictions, mask_size, filled_boxes);
  for (int i = 0; i < std::ssize(predictions); ++i) {
    for (int j = 0; j < std::ssize(ground_truth); ++j) {
      const Shape& a = predicted_shapes[i];
      const Shape& b = ground_truth_shapes[j];
      // For a crowd, the denominator is the prediction's area, so any prediction inside it matches.
      const auto compute_iou = [&](double intersection) {
        return intersection > 0
                   ? intersection /
                         (ground_truth[j]->crowd ? a.area : a.area + b.area - intersection)
                   : 0;
      };
      double intersection = ComputeIntersectionArea(a.bounds, b.bounds);
      if (mask_size) {
        if (compute_iou(std::min({intersection, a.area, b.area})) < min_candidate_iou) continue;
        intersection = static_cast<double>(ComputeIntersectionArea(*a.mask, *b.mask));
      }
      if (compute_iou(intersection) >= min_candidate_iou)
        candidates_.push_back({i, j, compute_iou(intersection)});
    }
  }
}

std::span<const InstanceMatcher::Match> InstanceMatcher::ComputeMatches(double min_iou,
                                                                        AreaRange range) {
  matches_.clear();
  is_matched_.assign(ground_truth_.size(), 0);
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    std::optional<Match> best;
    for (const int prediction_index = next->prediction_index;
         next != candidates_.end() && next->prediction_index == prediction_index; ++next) {
      if (next->iou < min_iou || is_matched_[next->ground_truth_index] != 0) continue;
      // Prefers a non-ignored instance, then the higher IoU, then the higher index.
      const bool ignored = IsIgnored(next->ground_truth_index, range);
      if (best && (ignored != best->ignored ? ignored : next->iou < best->iou)) continue;
      best = Match{prediction_index, next->ground_truth_index, next->iou, ignored};
    }
    if (!best) continue;
    matches_.push_back(*best);
    if (!ground_truth_[best->ground_truth_index]->crowd) is_matched_[best->ground_truth_index] = 1;
  }
  return matches_;
}

int InstanceMatcher::CountInstances(AreaRange range) const {
  int count = 0;
  for (int j = 0; j < std::ssize(ground_truth_); ++j) count += IsIgnored(j, range) ? 0 : 1;
  return count;
}

bool InstanceMatcher::IsIgnored(int index, AreaRange range) const {
  return ground_truth_[index]->crowd || !range.Contains(areas_[index]);
}

}  // namespace vinea
