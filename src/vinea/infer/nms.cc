#include "vinea/infer/nms.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace vinea {
namespace {

constexpr double kFusionIouThreshold = 0.55;

// The mean of boxes, weighted by their squared scores.
class WeightedBoxMean {
 public:
  void Add(const Detection& detection) {
    const double weight = double{detection.score} * detection.score;
    top_left_ += weight * detection.box.tl();
    bottom_right_ += weight * detection.box.br();
    weight_sum_ += weight;
  }
  [[nodiscard]] Box GetMean() const {
    return {top_left_ / weight_sum_, bottom_right_ / weight_sum_};
  }

 private:
  cv::Point2d top_left_;
  cv::Point2d bottom_right_;
  double weight_sum_ = 0;
};

double ComputeSameClassIou(const Detection& a, const Detection& b) {
  return a.category == b.category ? ComputeIou(a.box, b.box) : 0;
}

}  // namespace

std::vector<Detection> ApplySoftNms(std::vector<Detection> candidates,
                                    const SoftNmsOptions& options) {
  std::vector<Detection> kept;
  while (kept.size() < kMaxBoxes && !candidates.empty()) {
    const Detection best = *std::ranges::max_element(candidates, {}, &Detection::score);
    if (best.score < options.min_score) break;
    WeightedBoxMean box_mean;
    for (Detection& other : candidates) {
      const double iou = ComputeSameClassIou(best, other);
      if (iou > options.iou_threshold) {
        box_mean.Add(other);
        other.score = 0;
      } else if (iou > 0) {
        other.score *= static_cast<float>(std::exp(-iou * iou / options.sigma));
      }
    }
    std::erase_if(candidates, [](const Detection& other) { return other.score == 0; });
    kept.push_back({box_mean.GetMean(), best.score, best.category});
  }
  return kept;
}

std::vector<Detection> ApplyNms(std::vector<Detection> candidates, double iou_threshold) {
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto suppresses_candidate = [&](const Detection& better) {
      return ComputeSameClassIou(better, candidate) > iou_threshold;
    };
    if (std::ranges::none_of(kept, suppresses_candidate)) kept.push_back(candidate);
    if (kept.size() == kMaxBoxes) break;
  }
  return kept;
}

std::vector<Detection> FuseWeightedBoxes(std::span<const ForwardPassResult> passes,
                                         float min_score) {
  std::vector<std::pair<Detection, size_t>> all;
  float weight_sum = 0;
  for (size_t pass = 0; pass < passes.size(); ++pass) {
    weight_sum += passes[pass].weight;
    for (const Detection& detection : passes[pass].boxes) all.emplace_back(detection, pass);
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const auto& entry) { return entry.first.score; });

  struct Cluster {
    Detection fused;
    WeightedBoxMean box_mean;
    std::vector<bool> has_pass;
  };
  std::vector<Cluster> clusters;
  for (const auto& [detection, pass] : all) {
    const auto compute_iou = [&](const Cluster& cluster) {
      return cluster.has_pass[pass] ? 0 : ComputeSameClassIou(cluster.fused, detection);
    };
    auto cluster = std::ranges::max_element(clusters, {}, compute_iou);
    if (cluster == clusters.end() || compute_iou(*cluster) < kFusionIouThreshold) {
      cluster =
          clusters.insert(clusters.end(), {.fused = {.score = 0, .category = detection.category},
                                           .has_pass = std::vector<bool>(passes.size())});
    }
    cluster->has_pass[pass] = true;
    cluster->box_mean.Add(detection);
    cluster->fused.box = cluster->box_mean.GetMean();
    cluster->fused.score += detection.score * passes[pass].weight / weight_sum;
  }

  std::vector<Detection> fused;
  for (const Cluster& cluster : clusters) {
    if (cluster.fused.score >= min_score) fused.push_back(cluster.fused);
  }
  std::ranges::stable_sort(fused, std::greater(), &Detection::score);
  fused.resize(std::min(fused.size(), kMaxBoxes));
  return fused;
}

}  // namespace vinea
