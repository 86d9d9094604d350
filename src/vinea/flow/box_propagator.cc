#include "vinea/flow/box_propagator.h"

#include <algorithm>
#include <cmath>

#include "vinea/core/median.h"

namespace vinea {
namespace {

using Matches = std::vector<PointMatch>;

// A box's corners are background, so only this central fraction of each side is used.
constexpr double kCoreFraction = 0.8;
// In working pixels: the minimum side of the core, so that the smallest box has a few points.
constexpr double kMinCoreSide = 26;
constexpr size_t kMinBoxInliers = 3;
constexpr size_t kMinSupportPoints = 12;
// Enough to extend around a leaf, so that its advancing edge never occludes half of them at once.
constexpr size_t kWideSupportPoints = 48;
// With this fraction of inliers among the box's points, the box is considered unoccluded.
constexpr double kMinUnoccludedInlierFraction = 0.8;
constexpr double kMinDriftFreeIou = 0.95;
// The minimum inlier tolerance is this many working pixels, plus a fraction of the shift.
constexpr double kFlowNoise = 0.25;
constexpr double kRelativeShiftTolerance = 0.05;
// In squared working pixels. It regularizes the scale toward 1 if points are few or clustered.
constexpr double kScaleRidge = 560;

// A robust shift estimate and its inlier tolerance.
struct Consensus {
  cv::Point2f shift;
  double tolerance_px = 0;

  [[nodiscard]] Matches SelectInliers(Matches matches) const {
    std::erase_if(matches, [&](const PointMatch& match) {
      const cv::Point2f error = match.GetShift() - shift;
      return error.ddot(error) > tolerance_px * tolerance_px;
    });
    return matches;
  }
};

Consensus EstimateConsensus(const Matches& support_matches, double working_px) {
  const cv::Point2f shift(
      ComputeMedian(support_matches, [](const PointMatch& match) { return match.GetShift().x; }),
      ComputeMedian(support_matches, [](const PointMatch& match) { return match.GetShift().y; }));
  const double median_deviation = ComputeMedian(
      support_matches, [&](const PointMatch& match) { return cv::norm(match.GetShift() - shift); });
  return {shift, std::max(2 * median_deviation,
                          kFlowNoise * working_px + kRelativeShiftTolerance * cv::norm(shift))};
}

Matches SelectNearestMatches(Matches matches, cv::Point2f center, size_t count) {
  if (matches.size() <= count) return matches;
  std::ranges::nth_element(
      matches, matches.begin() + static_cast<ptrdiff_t>(count), {},
      [&](const PointMatch& match) { return (match.from - center).dot(match.from - center); });
  matches.resize(count);
  return matches;
}

Similarity FitSimilarity(const Matches& matches, double working_px) {
  cv::Point2d from;
  cv::Point2d to;
  for (const PointMatch& match : matches) {
    from += cv::Point2d(match.from) / static_cast<double>(matches.size());
    to += cv::Point2d(match.to) / static_cast<double>(matches.size());
  }
  double variance = kScaleRidge * working_px * working_px;
  double covariance = variance;
  for (const PointMatch& match : matches) {
    const cv::Point2d offset = cv::Point2d(match.from) - from;
    variance += offset.dot(offset);
    covariance += offset.dot(cv::Point2d(match.to) - to);
  }
  const double scale = std::clamp(covariance / variance, 0.8, 1.25);
  return {static_cast<float>(scale), to - scale * from};
}

}  // namespace

PropagationResult BoxPropagator::Propagate(const SparseFlow& flow) {
  const double working_px = flow.GetWorkingPixelSize();
  const cv::Point2d center = GetCenter(box_);
  const Matches box_matches = flow.GetMatchesInRegion(
      MakeCenteredBox(center, {std::max(kCoreFraction * box_.width, kMinCoreSide * working_px),
                               std::max(kCoreFraction * box_.height, kMinCoreSide * working_px)}));
  Matches support_matches;
  for (const cv::Point2f& inlier_position : inlier_positions_) {
    if (const auto match = flow.FindMatch(inlier_position)) support_matches.push_back(*match);
  }
  if (support_matches.size() < kMinBoxInliers) support_matches = box_matches;
  if (support_matches.size() < kMinBoxInliers)
    support_matches = SelectNearestMatches(flow.GetMatches(), center, kMinSupportPoints);
  if (support_matches.empty()) return {};

  const Consensus consensus = EstimateConsensus(support_matches, working_px);
  const Matches inliers = consensus.SelectInliers(box_matches);
  const bool visible = inliers.size() >= kMinBoxInliers;
  const Similarity transform =
      visible ? FitSimilarity(inliers, working_px) : Similarity{.shift = consensus.shift};

  inlier_fraction_ =
      visible ? static_cast<double>(inliers.size()) / static_cast<double>(box_matches.size()) : 0;
  const bool is_unoccluded =
      inlier_fraction_ >= kMinUnoccludedInlierFraction && inliers.size() >= kMinSupportPoints;
  const size_t wide_support_count = std::max(kWideSupportPoints, box_matches.size());
  inlier_positions_.clear();
  for (const PointMatch& match :
       is_unoccluded ? inliers
                     : SelectNearestMatches(consensus.SelectInliers(flow.GetMatches()), center,
                                            wide_support_count)) {
    inlier_positions_.push_back(match.to);
  }
  box_ = transform(box_);
  return {transform, visible};
}

void BoxPropagator::Correct(const Box& box) {
  // If the box drifted while most of its points were outliers, the inliers belong to another
  // object.
  if (inlier_fraction_ < 0.5 && ComputeIou(box, box_) < kMinDriftFreeIou) inlier_positions_.clear();
  box_ = box;
}

}  // namespace vinea
