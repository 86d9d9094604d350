#include "vinea/adapt/soft_labels.h"

#include <algorithm>

namespace vinea {
namespace {

constexpr double kMinMatchIou = 0.6;

}  // namespace

std::vector<Annotation> BlendWithTracks(std::span<const Detection> detections,
                                        std::span<const Annotation> tracked) {
  std::vector<Detection> unmatched(detections.begin(), detections.end());
  std::vector<Annotation> labels(tracked.begin(), tracked.end());
  for (Annotation& label : labels) {
    const auto get_match_score = [&](const Detection& detection) {
      const bool is_match = detection.category == label.category &&
                            ComputeIou(detection.box, label.box) > kMinMatchIou;
      return is_match ? detection.score : 0;
    };
    label.score = label.score.value_or(1) / 2;
    const auto best_match = std::ranges::max_element(unmatched, {}, get_match_score);
    if (best_match == unmatched.end() || get_match_score(*best_match) == 0) continue;
    label.box = Box((label.box.tl() + best_match->box.tl()) / 2,
                    (label.box.br() + best_match->box.br()) / 2);
    *label.score += best_match->score / 2;
    unmatched.erase(best_match);
  }
  for (const Detection& detection : unmatched) {
    labels.push_back({.box = detection.box,
                      .category = detection.category,
                      .score = detection.score,
                      .crowd = true});
  }
  return labels;
}

}  // namespace vinea
