#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "vinea/core/detection.h"

namespace vinea {

// Per image.
inline constexpr size_t kMaxBoxes = 1000;

// A forward pass keeps boxes down to this score even under a higher threshold, since they take part
// in box voting and add to fused scores.
[[nodiscard]] inline float GetMinVotingScore(float min_score) {
  return std::clamp(min_score, 1e-4F, 0.08F);
}

struct SoftNmsOptions {
  float min_score = 0.001F;
  // A box whose IoU with a higher-scoring one exceeds this is a duplicate, and votes on its
  // coordinates.
  double iou_threshold = 0.6;
  // The score of a box with a lower IoU is multiplied by exp(-IoU^2 / sigma), as in Soft-NMS (Bodla
  // et al. 2017). Bunches touch, so hard suppression would lose true neighbors.
  double sigma = 0.5;
};

// One box for each object, by descending score. Classes are processed independently.
[[nodiscard]] std::vector<Detection> ApplySoftNms(std::vector<Detection> candidates,
                                                  const SoftNmsOptions& options);

// Greedy non-maximum suppression, which changes no box or score. Classes are processed
// independently, and the result is by descending score.
[[nodiscard]] std::vector<Detection> ApplyNms(std::vector<Detection> candidates,
                                              double iou_threshold);

// The detections of one network on one image at one input size.
struct ForwardPassResult {
  std::vector<Detection> boxes;
  float input_px = 0;
  // The weight of its scores relative to the other passes.
  float weight = 1;
};

// Weighted boxes fusion (Solovyev et al. 2021) of `passes` over one image, each after NMS. A fused
// score is the weighted mean over all passes, so an object that few of them detect scores low.
[[nodiscard]] std::vector<Detection> FuseWeightedBoxes(std::span<const ForwardPassResult> passes,
                                                       float min_score);

}  // namespace vinea
