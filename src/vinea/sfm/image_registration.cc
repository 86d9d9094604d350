#include "vinea/sfm/image_registration.h"

#include <algorithm>
#include <opencv2/calib3d.hpp>
#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace vinea {
namespace {

constexpr int kFeatureCount = 1000;
// Five levels at this ratio match views from up to twice the distance.
constexpr float kLevelScale = 1.2F;
constexpr int kLevelCount = 5;
constexpr double kMaxScale = 2.2;
constexpr double kMaxRollRad = 0.5;
// Large, because a row is not planar.
constexpr double kRansacThresholdPx = 10;
constexpr int kPatchSidePx = 16;
constexpr int kSearchRadiusPx = 16;
constexpr double kMinCorrelation = 0.3;
// A patch is an inlier if this many of its neighbors have its shift, to within the tolerance.
constexpr int kMinConsistentNeighborCount = 2;
constexpr double kShiftTolerancePx = 2;
// Unrelated images have up to about 5 inliers.
constexpr size_t kMinInlierCount = 10;
// With this many, the initial warp is good, and ORB features would add nothing.
constexpr size_t kSufficientInlierCount = 24;

std::optional<cv::Matx23d> EstimateWarp(const std::vector<PointMatch>& matches) {
  constexpr size_t kMinMatchCount = 8;
  if (matches.size() < kMinMatchCount) return std::nullopt;
  std::vector<cv::Point2f> starts;
  std::vector<cv::Point2f> ends;
  for (const PointMatch& match : matches) {
    starts.push_back(match.from);
    ends.push_back(match.to);
  }
  const cv::Mat estimate =
      cv::estimateAffinePartial2D(starts, ends, cv::noArray(), cv::RANSAC, kRansacThresholdPx);
  if (estimate.empty()) return std::nullopt;
  const cv::Matx23d warp = estimate;
  const bool is_plausible = GetScale(warp) < kMaxScale && GetScale(warp) > 1 / kMaxScale &&
                            std::abs(std::atan2(warp(1, 0), warp(0, 0))) < kMaxRollRad;
  return is_plausible ? std::optional(warp) : std::nullopt;
}

std::vector<PointMatch> MatchOrbFeatures(const cv::Mat& from, const cv::Mat& to) {
  const auto orb = cv::ORB::create(kFeatureCount, kLevelScale, kLevelCount, /*edgeThreshold=*/12);
  orb->setFastThreshold(10);
  const auto extract_features = [&](const cv::Mat& gray) {
    std::pair<std::vector<cv::KeyPoint>, cv::Mat> features;
    orb->detect(gray, features.first);
    // The camera is upright, and descriptors without rotation invariance are more distinctive.
    for (cv::KeyPoint& keypoint : features.first) keypoint.angle = 0;
    orb->compute(gray, features.first, features.second);
    return features;
  };
  const auto [starts, start_descriptors] = extract_features(from);
  const auto [ends, end_descriptors] = extract_features(to);
  if (starts.empty() || ends.empty()) return {};
  std::vector<cv::DMatch> pairs;
  cv::BFMatcher(cv::NORM_HAMMING, /*crossCheck=*/true)
      .match(start_descriptors, end_descriptors, pairs);
  std::vector<PointMatch> matches(pairs.size());
  std::ranges::transform(pairs, matches.begin(), [&](const cv::DMatch& pair) {
    return PointMatch{starts[pair.queryIdx].pt, ends[pair.trainIdx].pt};
  });
  return matches;
}

// Block matching around `warp`. Optical flow fails here, because the occlusions differ too much.
std::vector<PointMatch> MatchPatches(const cv::Mat& from, const cv::Mat& to,
                                     const cv::Matx23d& warp) {
  const cv::Mat warped = WarpImage(from, warp, to.size());
  const cv::Rect shared_area = ClipBox(WarpBox(warp, Box({}, from.size())), to.size());
  const cv::Rect interior(1, 1, to.cols - 2, to.rows - 2);
  std::vector<PointMatch> matches;
  for (int y = shared_area.y; y + kPatchSidePx <= shared_area.br().y; y += kPatchSidePx) {
    for (int x = shared_area.x; x + kPatchSidePx <= shared_area.br().x; x += kPatchSidePx) {
      const cv::Rect patch(x, y, kPatchSidePx, kPatchSidePx);
      const auto [correlation, shift] = MatchPatch(warped, patch, to, {}, kSearchRadiusPx);
      // A maximum on the border of the search window is no peak.
      const bool is_peak = std::max(std::abs(shift.x), std::abs(shift.y)) < kSearchRadiusPx &&
                           (interior & (patch + shift)) == patch + shift;
      if (is_peak && correlation > kMinCorrelation) {
        matches.push_back({GetCenter(patch), GetCenter(patch + shift)});
      }
    }
  }
  cv::Matx23d inverse_warp;
  cv::invertAffineTransform(warp, inverse_warp);
  std::vector<PointMatch> inliers;
  for (const PointMatch& match : matches) {
    const auto consistent_count = std::ranges::count_if(matches, [&](const PointMatch& other) {
      return cv::norm(other.from - match.from) < 1.5 * kPatchSidePx &&
             cv::norm(other.GetShift() - match.GetShift()) <= kShiftTolerancePx;
    });
    if (consistent_count > kMinConsistentNeighborCount) {
      inliers.push_back({WarpPoint(inverse_warp, match.from), match.to});
    }
  }
  return inliers;
}

}  // namespace

cv::Mat WarpImage(const cv::Mat& gray, const cv::Matx23d& warp, cv::Size size) {
  cv::Mat warped;
  cv::warpAffine(gray, warped, warp, size, cv::INTER_LINEAR, cv::BORDER_CONSTANT, 128);
  return warped;
}

PatchMatch MatchPatch(const cv::Mat& from, cv::Rect patch, const cv::Mat& to, cv::Point shift,
                      int radius_px) {
  constexpr double kMinStdDev = 3;
  const cv::Point radius(radius_px, radius_px);
  const cv::Rect window =
      cv::Rect(patch.tl() + shift - radius, patch.br() + shift + radius) & cv::Rect({}, to.size());
  cv::Scalar mean;
  cv::Scalar std_dev;
  cv::meanStdDev(from(patch), mean, std_dev);
  if (std_dev[0] < kMinStdDev || window.width < patch.width || window.height < patch.height) {
    return {};
  }
  cv::Mat correlations;
  cv::matchTemplate(to(window), from(patch), correlations, cv::TM_CCOEFF_NORMED);
  PatchMatch best;
  cv::minMaxLoc(correlations, nullptr, &best.correlation, nullptr, &best.shift);
  best.shift += window.tl() - patch.tl();
  return best;
}

std::optional<Registration> RegisterImages(const cv::Mat& from, const cv::Mat& to,
                                           const cv::Matx23d& initial_warp) {
  std::vector<PointMatch> matches = MatchPatches(from, to, initial_warp);
  if (matches.size() < kSufficientInlierCount) {
    if (const auto warp = EstimateWarp(MatchOrbFeatures(from, to))) {
      std::vector<PointMatch> rematched = MatchPatches(from, to, *warp);
      if (rematched.size() > matches.size()) matches = std::move(rematched);
    }
  }
  const auto warp = matches.size() >= kMinInlierCount ? EstimateWarp(matches) : std::nullopt;
  return warp ? std::optional(Registration{*warp, std::move(matches)}) : std::nullopt;
}

}  // namespace vinea
