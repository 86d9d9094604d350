#pragma once

// COCO's precision and recall, over its area ranges and IoU thresholds.

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "vinea/metrics/instance_matcher.h"

namespace vinea {

// All, small, medium and large.
inline constexpr std::array<AreaRange, 4> kAreaRanges = {
    {{}, {.max_px2 = 32 * 32}, {32 * 32, 96 * 96}, {.min_px2 = 96 * 96}}};
// 0.5, 0.55, ... 0.95.
inline constexpr int kIouSteps = 10;
// 0, 0.01, ... 1.
inline constexpr int kRecallSteps = 101;

struct PrecisionCurve {
  // The interpolated precision: at each recall step, the maximum at that recall or above.
  std::array<double, kRecallSteps> precision{};
  // With the top 1, the top 10, and all of each image's predictions.
  std::array<double, 3> recall{};
};

// The predictions of one class, over all images.
class PredictionRanking {
 public:
  struct Prediction {
    double score = 0;
    double area_px2 = 0;
  };

  // Adds one image's `predictions`, which are a prefix of those that `matcher` was given.
  void AddImage(InstanceMatcher& matcher, std::span<const Prediction> predictions);

  // Call after the last AddImage().
  void SortByScore();

  // `range` is an index into kAreaRanges.
  [[nodiscard]] int64_t CountInstances(int range) const { return instance_counts_.at(range); }
  [[nodiscard]] PrecisionCurve ComputeCurve(int range, int iou_step) const;

 private:
  struct Entry {
    double score = 0;
    // One bit per area range and IoU threshold. With neither set, the prediction is ignored there.
    std::bitset<kAreaRanges.size() * kIouSteps> is_true_positive;
    std::bitset<kAreaRanges.size() * kIouSteps> is_false_positive;
    int rank_in_image = 0;
  };

  std::vector<Entry> entries_;
  std::array<int64_t, kAreaRanges.size()> instance_counts_{};
};

}  // namespace vinea
