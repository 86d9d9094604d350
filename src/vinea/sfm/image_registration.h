#pragma once

#include <cmath>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/flow/sparse_flow.h"

namespace vinea {

struct Registration {
  // The similarity transform from the first image to the second.
  cv::Matx23d warp;
  // At any depth, so parallax gives each a residual from `warp`.
  std::vector<PointMatch> matches;
};

// Aligns two small gray images of one scene, by `initial_warp` or else by ORB features. Returns
// nullopt unless enough patches then correlate.
[[nodiscard]] std::optional<Registration> RegisterImages(const cv::Mat& from, const cv::Mat& to,
                                                         const cv::Matx23d& initial_warp);

struct PatchMatch {
  // The normalized cross-correlation; 0 if the patch is flat or outside the image.
  double correlation = 0;
  cv::Point shift;
};

// The best match of `patch` of `from` in `to`, within `radius_px` of `shift`.
[[nodiscard]] PatchMatch MatchPatch(const cv::Mat& from, cv::Rect patch, const cv::Mat& to,
                                    cv::Point shift, int radius_px);

// Pixels outside `gray` become mid-gray.
[[nodiscard]] cv::Mat WarpImage(const cv::Mat& gray, const cv::Matx23d& warp, cv::Size size);

[[nodiscard]] inline double GetScale(const cv::Matx23d& warp) {
  return std::hypot(warp(0, 0), warp(1, 0));
}

[[nodiscard]] inline cv::Point2d WarpPoint(const cv::Matx23d& warp, cv::Point2d point) {
  return cv::Point2d(warp * cv::Vec3d(point.x, point.y, 1));
}

[[nodiscard]] inline Box WarpBox(const cv::Matx23d& warp, const Box& box) {
  return MakeCenteredBox(WarpPoint(warp, GetCenter(box)), box.size() * GetScale(warp));
}

}  // namespace vinea
