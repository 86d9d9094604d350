#pragma once

#include <span>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

struct AreaRange {
  double min_px2 = 0;
  double max_px2 = 1e10;

  [[nodiscard]] bool Contains(double area) const { return area >= min_px2 && area <= max_px2; }
};

// COCO's greedy matching of the predictions for one image and class.
class InstanceMatcher {
 public:
  struct Match {
    int prediction_index = 0;
    int ground_truth_index = 0;
    double iou = 0;
    // The ground truth is a crowd or outside the area range, so the prediction is neither a true
    // nor a false positive.
    bool ignored = false;
  };

  // `predictions` are sorted by descending score. With a `mask_size`, masks are compared, and a
  // filled box replaces a missing one. No later threshold may be below `min_candidate_iou`, which
  // must be positive.
  InstanceMatcher(std::span<const Annotation* const> ground_truth,
                  std::span<const Annotation* const> predictions, std::optional<cv::Size> mask_size,
                  double min_candidate_iou);

  // In the order of `predictions`. Valid until the next call.
  [[nodiscard]] std::span<const Match> ComputeMatches(double min_iou, AreaRange range);

  // The number of ground truth instances that are not ignored.
  [[nodiscard]] int CountInstances(AreaRange range) const;

 private:
  [[nodiscard]] bool IsIgnored(int index, AreaRange range) const;

  std::span<const Annotation* const> ground_truth_;
  std::vector<double> areas_;
  // The pairs with an IoU of at least `min_candidate_iou`, by prediction and then ground truth
  // index.
  std::vector<Match> candidates_;
  std::vector<Match> matches_;
  std::vector<uint8_t> is_matched_;
};

}  // namespace vinea
