#include "vinea/flow/feature_matching.h"

#include <algorithm>
#include <cmath>
#include <opencv2/calib3d.hpp>
#include <opencv2/features2d.hpp>

namespace vinea {

Features DetectSiftFeatures(const ImageSource& image_source) {
  // SIFT takes 250 bytes a pixel, which would be 2 GB for each 4K frame in flight.
  const cv::Size2d size = image_source.GetSize();
  const double scale = std::min(1.0, std::sqrt(1920.0 * 1080 / size.area()));
  std::vector<cv::KeyPoint> keypoints;
  Features features;
  cv::SIFT::create()->detectAndCompute(image_source.GetGray(size * scale), cv::noArray(), keypoints,
                                       features.descriptors);
  for (const cv::KeyPoint& keypoint : keypoints) {
    features.points.push_back((keypoint.pt + cv::Point2f(0.5F, 0.5F)) / scale);
  }
  return features;
}

Features SelectFeaturesInBoxes(const Features& features, const std::vector<Box>& boxes) {
  Features inside;
  for (int i = 0; i < features.descriptors.rows; ++i) {
    const cv::Point2f point = features.points[i];
    if (std::ranges::any_of(boxes, [&](const Box& box) { return box.contains(point); })) {
      inside.points.push_back(point);
      inside.descriptors.push_back(features.descriptors.row(i));
    }
  }
  return inside;
}

std::vector<PointMatch> MatchFeatures(const Features& from, const Features& to,
                                      const FeatureMatchOptions& options) {
  if (from.points.empty() || to.points.empty()) return {};
  std::vector<cv::DMatch> pairs;
  cv::BFMatcher(cv::NORM_L2, /*crossCheck=*/true).match(from.descriptors, to.descriptors, pairs);
  if (pairs.size() < 4) return {};

  std::vector<cv::Point2f> starts;
  std::vector<cv::Point2f> ends;
  for (const cv::DMatch& pair : pairs) {
    starts.push_back(from.points[pair.queryIdx]);
    ends.push_back(to.points[pair.trainIdx]);
  }
  const cv::Mat homography = cv::findHomography(starts, ends, cv::RANSAC, options.ransac_px);
  if (homography.empty()) return {};
  std::vector<cv::Point2f> predicted;
  cv::perspectiveTransform(starts, predicted, homography);

  std::vector<PointMatch> matches;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (cv::norm(predicted[i] - ends[i]) <= options.max_error_px) {
      matches.push_back({starts[i], ends[i]});
    }
  }
  return matches;
}

std::optional<Box> CenterBoxOnMatches(const Box& box, const std::vector<PointMatch>& matches) {
  cv::Point2d sum;
  int count = 0;
  for (const PointMatch& match : matches) {
    if (!box.contains(match.from)) continue;
    sum += cv::Point2d(match.to);
    ++count;
  }
  if (count == 0) return std::nullopt;
  return MakeCenteredBox(sum / count, box.size());
}

}  // namespace vinea
