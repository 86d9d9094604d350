#include "vinea/metrics/average_precision.h"

#include <algorithm>
#include <functional>

namespace vinea {
namespace {

// Rounded as numpy.linspace rounds, since an IoU or a recall often equals a step exactly.
double ComputeLinspaceValue(double first, double last, int step_count, int index) {
  return index + 1 == step_count ? last : index * ((last - first) / (step_count - 1)) + first;
}

}  // namespace

void PredictionRanking::AddImage(InstanceMatcher& matcher,
                                 std::span<const Prediction> predictions) {
  const size_t first = entries_.size();
  for (int rank = 0; const Prediction& prediction : predictions) {
    Entry& entry = entries_.emplace_back(Entry{.score = prediction.score, .rank_in_image = rank++});
    for (size_t range = 0; range < kAreaRanges.size(); ++range) {
      constexpr uint64_t kAllSteps = (uint64_t{1} << kIouSteps) - 1;
      if (kAreaRanges[range].Contains(prediction.area_px2))
        entry.is_false_positive |= kAllSteps << (range * kIouSteps);
    }
  }
  for (size_t range = 0; range < kAreaRanges.size(); ++range) {
    instance_counts_[range] += matcher.CountInstances(kAreaRanges[range]);
    for (int step = 0; step < kIouSteps; ++step) {
      for (const auto& match : matcher.ComputeMatches(
               ComputeLinspaceValue(0.5, 0.95, kIouSteps, step), kAreaRanges[range])) {
        if (match.prediction_index >= std::ssize(predictions)) break;
        Entry& entry = entries_[first + match.prediction_index];
        entry.is_false_positive[range * kIouSteps + step] = false;
        entry.is_true_positive[range * kIouSteps + step] = !match.ignored;
      }
    }
  }
}

void PredictionRanking::SortByScore() {
  std::ranges::stable_sort(entries_, std::greater<>(), &Entry::score);
}

PrecisionCurve PredictionRanking::ComputeCurve(int range, int iou_step) const {
  const int bit = range * kIouSteps + iou_step;
  const auto instance_count = static_cast<double>(CountInstances(range));
  PrecisionCurve curve;
  int64_t false_positives = 0;
  double true_positives = 0;
  // The last step of recall that has been reached.
  int step = 0;
  for (const Entry& entry : entries_) {
    false_positives += entry.is_false_positive[bit] ? 1 : 0;
    if (!entry.is_true_positive[bit]) continue;
    ++true_positives;
    curve.recall[0] += entry.rank_in_image < 1 ? 1 : 0;
    curve.recall[1] += entry.rank_in_image < 10 ? 1 : 0;
    while (step + 1 < kRecallSteps &&
           true_positives / instance_count >= ComputeLinspaceValue(0, 1, kRecallSteps, step + 1))
      ++step;
    curve.precision[step] =
        std::max(curve.precision[step],
                 true_positives / (true_positives + static_cast<double>(false_positives)));
  }
  curve.recall[2] = true_positives;
  for (double& recall : curve.recall) recall /= instance_count;
  for (; step > 0; --step) {
    curve.precision[step - 1] = std::max(curve.precision[step - 1], curve.precision[step]);
  }
  return curve;
}

}  // namespace vinea
