#pragma once

#include <map>
#include <opencv2/core/types.hpp>
#include <vector>

#include "vinea/track/cluster.h"

namespace vinea {

// Straightens the reconstruction: it integrates the camera's steps in axes that follow the local
// direction of the walk, which removes the curvature that drift in the heading causes. See
// TrackingResult::camera_path for the axes.
class RowMapper {
 public:
  // The counted clusters give the unit.
  RowMapper(const FlowFrames& frames, const std::vector<const Cluster*>& counted,
            const TrackerOptions& options);

  // Sets `camera_path` and `camera_path_frames`.
  void MapCameraPath(TrackingResult& result) const;
  // Sets `map_position` and `map_size`, if `cluster` has a landmark.
  void MapLandmark(const Cluster& cluster, TrackedBunch& bunch) const;

 private:
  struct Node {
    int index = 0;
    int frame_number = 0;
    const PosedFrame* camera = nullptr;
    // Rotates and scales the submap's axes into the map's.
    cv::Matx33d axes;
    cv::Point3d position;
  };

  // By submap index, and in ascending order of index.
  std::map<int, std::vector<Node>> nodes_;
  // -1 if the walk goes to the camera's left.
  double x_sign_ = 1;
};

}  // namespace vinea
