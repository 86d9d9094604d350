#include "vinea/track/row_map.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <span>

#include "vinea/core/median.h"

namespace vinea {
namespace {

// With x along the walk, towards the camera's right.
cv::Matx33d EstimateAxes(std::span<const PosedFrame* const> cameras) {
  cv::Matx33d rotation_sum;
  for (const PosedFrame* camera : cameras) rotation_sum += camera->pose.rotation;
  const auto get_mean_axis = [&](int row) {
    return cv::normalize(cv::Vec3d(rotation_sum.row(row).val));
  };
  const auto find_furthest = [&](const cv::Vec3d& point) {
    return std::ranges::max(
               cameras, {},
               [&](const PosedFrame* camera) { return cv::norm(camera->pose.center - point); })
        ->pose.center;
  };
  const cv::Vec3d end = find_furthest(cameras.front()->pose.center);
  const cv::Vec3d chord = end - find_furthest(end);
  cv::Vec3d along = cv::norm(chord) > 0 ? cv::normalize(chord) : get_mean_axis(0);
  if (along.dot(get_mean_axis(0)) < 0) along = -along;
  // Gravity is unknown, so the image's top stands for up, unless the camera moves that way.
  const cv::Vec3d top = along * along.dot(get_mean_axis(1)) - get_mean_axis(1);
  const cv::Vec3d up = cv::normalize(cv::norm(top) > 0.5 ? top : along.cross(get_mean_axis(2)));
  const cv::Vec3d away = up.cross(along);
  return {along[0], along[1], along[2], away[0], away[1], away[2], up[0], up[1], up[2]};
}

}  // namespace

RowMapper::RowMapper(const FlowFrames& frames, const std::vector<const Cluster*>& counted,
                     const TrackerOptions& options) {
  for (int index = frames.first_index; index < frames.GetEndIndex(); ++index) {
    const std::optional<PosedFrame>& camera = frames[index].camera;
    if (!camera) continue;
    std::vector<Node>& nodes = nodes_[camera->submap_index];
    // The last node is provisional until it is one keyframe spacing from the one before.
    if (nodes.size() > 1 && frames.GetTravelBetween(nodes.end()[-2].index, nodes.back().index) <
                                options.keyframes.detection_spacing / 2) {
      nodes.pop_back();
    }
    nodes.push_back({index, frames[index].number, &*camera});
  }
  std::map<int, std::vector<double>> depths;
  for (const Cluster* cluster : counted) {
    if (cluster->landmark)
      depths[cluster->landmark->submap_index].push_back(cluster->landmark->depth);
  }

  cv::Point3d position;
  double extreme_x = 0;
  const double half_window = options.landmarks.window_travel / 2;
  const auto get_travel = [&](const Node& node) { return frames[node.index].travel; };
  for (auto& [submap_index, nodes] : nodes_) {
    std::vector<const PosedFrame*> cameras(nodes.size());
    std::ranges::transform(nodes, cameras.begin(), &Node::camera);
    const double unit = depths.contains(submap_index) ? ComputeMedian(depths[submap_index])
                                                      : ComputeMedian(cameras, &PosedFrame::depth);
    for (size_t i = 0; i < nodes.size(); ++i) {
      const double travel = get_travel(nodes[i]);
      const auto first = std::ranges::lower_bound(nodes, travel - half_window, {}, get_travel);
      const auto end = std::ranges::upper_bound(nodes, travel + half_window, {}, get_travel);
      nodes[i].axes =
          EstimateAxes(std::span(cameras).subspan(first - nodes.begin(), end - first)) * (1 / unit);
      if (i > 0) {
        position +=
            cv::Point3d(nodes[i].axes * (cameras[i]->pose.center - cameras[i - 1]->pose.center));
      }
      nodes[i].position = position;
      if (std::abs(position.x) > std::abs(extreme_x)) extreme_x = position.x;
    }
  }
  if (extreme_x < 0) x_sign_ = -1;
}

void RowMapper::MapCameraPath(TrackingResult& result) const {
  for (const auto& [submap_index, nodes] : nodes_) {
    std::vector<cv::Point3d>& polyline = result.camera_path.emplace_back();
    for (const Node& node : nodes) {
      polyline.emplace_back(x_sign_ * node.position.x, node.position.y, node.position.z);
      result.camera_path_frames.push_back(node.frame_number);
    }
  }
}

void RowMapper::MapLandmark(const Cluster& cluster, TrackedBunch& bunch) const {
  if (!cluster.landmark) return;
  const std::vector<Node>& nodes = nodes_.at(cluster.landmark->submap_index);
  const Node& node = *std::ranges::lower_bound(nodes.begin(), nodes.end() - 1, cluster.anchor_index,
                                               {}, &Node::index);
  const cv::Point3d position =
      node.position +
      cv::Point3d(node.axes * (cluster.landmark->position - node.camera->pose.center));
  bunch.map_position = {x_sign_ * position.x, position.y, position.z};
  bunch.map_size = cluster.landmark->size * cv::norm(node.axes.row(0));
}

}  // namespace vinea
