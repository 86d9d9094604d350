#include "vinea/track/triangulation.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <vector>

#include "vinea/core/median.h"

namespace vinea {
namespace {

constexpr size_t kMaxViewCount = 32;

// The posed indices of one submap at which the tracklet is detected, or is tracked by its own
// points near a detection. The latter give a single detection its parallax.
std::vector<int> SelectViews(const Tracklet& tracklet, const FlowFrames& frames,
                             const TrackerOptions& options) {
  std::vector<int> views;
  for (int index = tracklet.first_index; index < tracklet.GetEndIndex(); ++index) {
    const bool is_tracked = tracklet[index].is_visible &&
                            frames.GetTravelBetween(index, tracklet.FindNearestHit(index)) <=
                                options.keyframes.detection_spacing;
    if (frames[index].camera && (tracklet[index].is_detected || is_tracked)) views.push_back(index);
  }
  if (views.empty()) return {};
  const int submap_index = frames[views[views.size() / 2]].camera->submap_index;
  std::erase_if(views,
                [&](int index) { return frames[index].camera->submap_index != submap_index; });
  return SubsampleEvenly(views, kMaxViewCount);
}

}  // namespace

std::optional<BunchLandmark> TriangulateTracklet(const Tracklet& tracklet, const FlowFrames& frames,
                                                 const TrackerOptions& options) {
  const std::vector<int> views = SelectViews(tracklet, frames, options);
  std::vector<Ray> rays;
  rays.reserve(views.size());
  for (const int index : views) {
    const PosedFrame& view = *frames[index].camera;
    rays.push_back(BackProjectRay(view.camera, view.pose, GetCenter(tracklet[index].smoothed_box)));
  }
  const std::optional<Triangulation> triangulation = TriangulatePoint(rays);
  if (!triangulation) return std::nullopt;

  std::vector<double> depths;
  std::vector<cv::Size2d> sizes;
  cv::Vec3d direction;
  for (size_t i = 0; i < views.size(); ++i) {
    const PosedFrame& view = *frames[views[i]].camera;
    depths.push_back(view.pose.TransformToCamera(triangulation->point)[2]);
    sizes.push_back(cv::Size2d(tracklet[views[i]].smoothed_box.size()) *
                    (depths.back() / view.camera.focal_px));
    direction += rays[i].direction;
  }
  BunchLandmark landmark{
      .submap_index = frames[views.front()].camera->submap_index,
      .position = triangulation->point,
      .size = {ComputeMedian(sizes, &cv::Size2d::width), ComputeMedian(sizes, &cv::Size2d::height)},
      .max_side = std::sqrt(std::ranges::max(sizes, {}, &cv::Size2d::area).area()),
      .depth = std::ranges::min(depths)};
  if (!(landmark.depth > 0) || landmark.size.empty()) return std::nullopt;

  // The views' errors are correlated, so more views at the same parallax reduce neither variance.
  const double median_depth = ComputeMedian(depths);
  const double lateral_std = options.landmarks.center_noise * landmark.size.width +
                             2 * triangulation->error_rad * median_depth;
  const double depth_std = lateral_std / triangulation->parallax_rad;
  landmark.relative_depth_std = depth_std / median_depth;
  if (landmark.relative_depth_std > options.landmarks.max_relative_depth_std) return std::nullopt;
  direction = cv::normalize(direction);
  landmark.covariance = lateral_std * lateral_std * cv::Matx33d::eye() +
                        depth_std * depth_std * (direction * direction.t());
  return landmark;
}

}  // namespace vinea
