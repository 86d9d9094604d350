#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/flow/sparse_flow.h"
#include "vinea/media/video_reader.h"

// The 2D geometric consistency block of Ciarfuglia et al. 2023, with SIFT in place of SURF.

namespace vinea {

struct Features {
  std::vector<cv::Point2f> points;
  // One row for each point.
  cv::Mat descriptors;
};

// Points are in full-size pixels. An image larger than full HD, the paper's maximum, is downscaled
// to that size.
[[nodiscard]] Features DetectSiftFeatures(const ImageSource& image_source);

[[nodiscard]] Features SelectFeaturesInBoxes(const Features& features,
                                             const std::vector<Box>& boxes);

struct FeatureMatchOptions {
  // The inlier threshold of the RANSAC homography.
  double ransac_px = 5;
  // A match further than this from the homography's prediction is dropped.
  double max_error_px = 10;
};

// Brute-force L2 matches that pass a cross-check and agree with one homography.
[[nodiscard]] std::vector<PointMatch> MatchFeatures(const Features& from, const Features& to,
                                                    const FeatureMatchOptions& options = {});

// Returns `box` centered on the centroid of its matches' destinations, or nullopt if it contains no
// match.
[[nodiscard]] std::optional<Box> CenterBoxOnMatches(const Box& box,
                                                    const std::vector<PointMatch>& matches);

}  // namespace vinea
