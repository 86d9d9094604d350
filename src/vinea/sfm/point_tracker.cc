#include "vinea/sfm/point_tracker.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace vinea {
namespace {

// Corners are redetected when this fraction of the tracks remains, or after this many frames.
constexpr double kRedetectionFraction = 0.85;
constexpr int kRedetectionInterval = 15;
// Relative to the strongest corner. Low, since a sunlit edge must not suppress corners in the
// shade.
constexpr double kMinCornerQuality = 0.003;
// The minimum distance between points, as a fraction of a uniform grid's spacing.
constexpr double kSpacing = 0.6;
constexpr double kSmoothingSigma = 0.7;

// Converts between full-size pixels and OpenCV's coordinates in a downscaled image.
struct CoordinateMapping {
  cv::Size2f frame;
  cv::Size2f downscaled;

  [[nodiscard]] cv::Point2f ToDownscaled(cv::Point2f p) const {
    return {p.x * downscaled.width / frame.width - 0.5F,
            p.y * downscaled.height / frame.height - 0.5F};
  }
  [[nodiscard]] cv::Point2f ToFullSize(cv::Point2f p) const {
    return {(p.x + 0.5F) * frame.width / downscaled.width,
            (p.y + 0.5F) * frame.height / downscaled.height};
  }
};

// The shift of the nearest match of `flow`, or `fallback`.
cv::Point2f FindNearestShift(const SparseFlow& flow, cv::Point2f position, cv::Point2f fallback) {
  if (const auto match = flow.FindMatch(position)) return match->GetShift();
  const float radius = 20 * flow.GetWorkingPixelSize();
  const std::vector<PointMatch> neighbors =
      flow.GetMatchesInRegion({position.x - radius, position.y - radius, 2 * radius, 2 * radius});
  if (neighbors.empty()) return fallback;
  const auto distance = [&](const PointMatch& match) { return cv::norm(match.from - position); };
  return std::ranges::min(neighbors, {}, distance).GetShift();
}

}  // namespace

Observations PointTracker::Add(const ImageSource& image_source, const Pyramid& pyramid,
                               const SparseFlow& flow) {
  cv::Mat gray = pyramid.levels.front();
  if (high_resolution_ && pyramid.frame_size.width > gray.cols) {
    gray = image_source.GetGray(pyramid.frame_size.width < 2 * gray.cols ? pyramid.frame_size
                                                                         : gray.size() * 2);
  }
  // Bilinear sampling blurs a patch by varying amounts unless the image is smooth.
  cv::Mat smooth;
  cv::GaussianBlur(gray, smooth, {3, 3}, kSmoothingSigma);
  pixel_size_ = static_cast<double>(pyramid.frame_size.width) / gray.cols;

  if (pyramid.frame_size != previous_.frame_size) DropAllTracks();
  TrackFeatures(smooth, pyramid, flow);
  previous_ = pyramid;
  if (++frames_since_detection_ >= kRedetectionInterval ||
      static_cast<double>(tracks_.size()) <=
          kRedetectionFraction * static_cast<double>(track_count_at_detection_)) {
    DetectNewFeatures(smooth, pyramid.frame_size);
  }

  Observations observations;
  observations.reserve(tracks_.size());
  for (const PointTrack& track : tracks_) observations.push_back({track.id, track.position});
  return observations;
}

void PointTracker::DropTracks(std::span<const int> ids) {
  std::erase_if(tracks_,
                [&](const PointTrack& track) { return std::ranges::binary_search(ids, track.id); });
}

void PointTracker::TrackFeatures(const cv::Mat& gray, const Pyramid& pyramid,
                                 const SparseFlow& flow) {
  if (tracks_.empty()) return;
  const CoordinateMapping coarse{pyramid.frame_size, pyramid.levels.front().size()};
  const CoordinateMapping precise{pyramid.frame_size, gray.size()};
  std::vector<cv::Point2f> starts;
  std::vector<cv::Point2f> ends;
  for (const PointTrack& track : tracks_) {
    starts.push_back(coarse.ToDownscaled(track.position));
    ends.push_back(
        coarse.ToDownscaled(track.position + FindNearestShift(flow, track.position, track.shift)));
  }
  RefineFlow(previous_, pyramid, starts, ends);

  std::vector<int> lost_ids;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    PointTrack& track = tracks_[i];
    if (const auto aligned =
            track.patch.Align(gray, precise.ToDownscaled(coarse.ToFullSize(ends[i])))) {
      track.shift = precise.ToFullSize(*aligned) - track.position;
      track.position += track.shift;
    } else {
      lost_ids.push_back(track.id);
    }
  }
  DropTracks(lost_ids);
}

void PointTracker::DetectNewFeatures(const cv::Mat& gray, cv::Size frame_size) {
  // A patch needs texture, not an exact corner, so half resolution suffices at a quarter of the
  // cost.
  const cv::Mat half = ResizeImage(gray, gray.size() / 2);
  const CoordinateMapping coarse{frame_size, half.size()};
  const CoordinateMapping precise{frame_size, gray.size()};
  const double spacing =
      kSpacing * std::sqrt(half.size().area() / static_cast<double>(target_point_count_));
  constexpr int kBorder = PatchTemplate::kRadius / 2 + 2;
  cv::Mat detection_mask(half.size(), CV_8U, cv::Scalar(0));
  detection_mask(cv::Rect(kBorder, kBorder, half.cols - 2 * kBorder, half.rows - 2 * kBorder)) =
      255;
  for (const PointTrack& track : tracks_) {
    cv::circle(detection_mask, coarse.ToDownscaled(track.position), cvRound(spacing), 0,
               cv::FILLED);
  }

  std::vector<cv::Point2f> corners;
  if (const int missing_count = target_point_count_ - static_cast<int>(tracks_.size());
      missing_count > 0) {
    cv::goodFeaturesToTrack(half, corners, missing_count, kMinCornerQuality, spacing,
                            detection_mask);
  }
  for (const cv::Point2f corner : corners) {
    const cv::Point center = precise.ToDownscaled(coarse.ToFullSize(corner));
    if (const auto patch = PatchTemplate::Extract(gray, center)) {
      tracks_.push_back({next_id_++, precise.ToFullSize(center), {}, *patch});
    }
  }
  track_count_at_detection_ = tracks_.size();
  frames_since_detection_ = 0;
}

}  // namespace vinea
