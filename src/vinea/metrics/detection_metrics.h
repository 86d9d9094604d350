#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

// The value of a COCO metric without ground truth instances, as in pycocotools.
inline constexpr double kUndefined = -1;

struct DetectionMetricsOptions {
  // Compare masks instead of boxes.
  bool masks = false;
  // Class-agnostic evaluation.
  bool ignore_classes = false;
  // AP and AR use only this many top-scoring predictions for each image and class, as in COCO.
  int max_detections = 100;
  // For precision, recall, F1 and mean IoU: the IoU threshold of a true positive.
  double min_iou = 0.5;
  // For the same metrics: predictions with a lower score are excluded. If unset, none are.
  std::optional<double> min_score;
  // The maximum size of DetectionMetrics::worst_images.
  int worst_image_count = 0;

  // Throws OptionError.
  void Check() const;
};

// The counts at one score threshold.
struct MatchCounts {
  int64_t true_positives = 0;
  int64_t false_positives = 0;
  int64_t false_negatives = 0;
  double iou_sum = 0;

  // Each is 0 if its denominator is 0.
  [[nodiscard]] double ComputePrecision() const;
  [[nodiscard]] double ComputeRecall() const;
  [[nodiscard]] double ComputeF1() const;
  // Over the true positives.
  [[nodiscard]] double ComputeMeanIou() const;
};

struct ClassMetrics {
  std::string name;
  int64_t instances = 0;
  double ap = 0;
  double ap50 = 0;
};

struct ImageErrors {
  // Without annotations.
  AnnotatedImage image;
  std::vector<Box> true_positives;
  std::vector<Box> false_negatives;
  std::vector<Box> false_positives;
};

// Fractions, not percentages.
struct DetectionMetrics {
  // COCO's twelve metrics. Sizes are small, medium and large, with boundaries at 32² and 96² px.
  double ap = kUndefined;
  double ap50 = kUndefined;
  double ap75 = kUndefined;
  std::array<double, 3> ap_by_size{};
  double ar1 = kUndefined;
  double ar10 = kUndefined;
  double ar = kUndefined;
  std::array<double, 3> ar_by_size{};
  // Those with instances.
  std::vector<ClassMetrics> classes;
  // At the recalls 0, 0.01, ... 1, averaged over the classes.
  std::vector<double> precision_curve50;
  std::vector<double> precision_curve75;

  // At the options' min_iou and min_score.
  MatchCounts matches;
  // At the min_score that gives the highest F1.
  MatchCounts best_matches;
  double best_min_score = 0;

  int64_t images = 0;
  // By descending error count, at the options' min_score or else at best_min_score.
  std::vector<ImageErrors> worst_images;
  std::vector<std::string> warnings;
};

// Matches pycocotools. A missing score counts as 1, and crowd regions in `predictions` are ignored.
// Throws InputError if the datasets have no image or no class in common.
[[nodiscard]] DetectionMetrics ComputeDetectionMetrics(const Dataset& ground_truth,
                                                       const Dataset& predictions,
                                                       const DetectionMetricsOptions& options = {});

}  // namespace vinea
