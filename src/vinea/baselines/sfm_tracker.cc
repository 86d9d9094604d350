#include "vinea/baselines/sfm_tracker.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

namespace vinea {
namespace {

// A node, as its path and that path's length up to it. The last node has no outgoing edge.
struct Node {
  size_t path = 0;
  size_t length = 0;
};

struct Edge {
  size_t path = 0;
  size_t detection = 0;
  int weight = 0;
};

class DetectionGraph {
 public:
  void AddFrame(const DetectedFrame& frame, const Observations& points) {
    std::vector<std::optional<size_t>> path_by_detection(frame.detections.size());
    for (const Edge& edge : FindIncomingEdges(frame, points)) {
      std::vector<TrackBox>& boxes = paths_[edge.path].boxes;
      if (path_by_detection[edge.detection] || boxes.back().frame == frame.number) continue;
      path_by_detection[edge.detection] = edge.path;
      boxes.push_back(frame.MakeTrackBox(edge.detection));
    }
    for (size_t i = 0; i < frame.detections.size(); ++i) {
      const Detection& detection = frame.detections[i];
      const size_t path = path_by_detection[i].value_or(paths_.size());
      if (!path_by_detection[i])
        paths_.push_back({.category = detection.category, .boxes = {frame.MakeTrackBox(i)}});
      for (const Observation& point : points) {
        if (!detection.box.contains(point.pixel)) continue;
        nodes_by_point_id_[point.id].push_back({path, paths_[path].boxes.size()});
      }
    }
  }

  std::vector<Track> TakePaths() && { return std::move(paths_); }

 private:
  // From the nodes with no outgoing edge, by descending weight and then by ascending frame gap.
  std::vector<Edge> FindIncomingEdges(const DetectedFrame& frame, const Observations& points) {
    std::vector<Edge> edges;
    for (size_t i = 0; i < frame.detections.size(); ++i) {
      const Detection& detection = frame.detections[i];
      std::map<size_t, int> weight_by_path;
      for (const Observation& point : points) {
        if (!detection.box.contains(point.pixel)) continue;
        std::vector<Node>& nodes = nodes_by_point_id_[point.id];
        std::erase_if(
            nodes, [&](const Node& node) { return node.length < paths_[node.path].boxes.size(); });
        for (const Node& node : nodes) ++weight_by_path[node.path];
      }
      for (const auto [path, weight] : weight_by_path) {
        if (paths_[path].category == detection.category) edges.push_back({path, i, weight});
      }
    }
    std::ranges::stable_sort(edges, std::greater(), [&](const Edge& edge) {
      return std::pair(edge.weight, paths_[edge.path].boxes.back().frame);
    });
    return edges;
  }

  std::vector<Track> paths_;
  std::unordered_map<int, std::vector<Node>> nodes_by_point_id_;
};

}  // namespace

std::vector<Track> TrackBySharedPoints(std::span<const DetectedFrame> frames,
                                       std::span<const Observations> points,
                                       const SfmTrackerOptions& options) {
  DetectionGraph graph;
  for (const DetectedFrame& frame : frames) graph.AddFrame(frame, points[frame.number - 1]);
  std::vector<Track> tracks = std::move(graph).TakePaths();
  std::erase_if(tracks,
                [&](const Track& track) { return track.boxes.size() < options.min_length; });
  return tracks;
}

}  // namespace vinea
