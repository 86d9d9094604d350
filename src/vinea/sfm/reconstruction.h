#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vinea/sfm/camera.h"

namespace vinea {

// A submap is one coordinate system, which lasts while its landmarks remain visible. Its origin and
// axes are those of its first camera. Monocular scale is unobservable, so its unit is the median
// depth of its initial points. Positions in different submaps are unrelated.
struct PosedFrame {
  // From 0, in order of time.
  int submap_index = 0;
  Camera camera;
  Pose pose;
  // The median depth of the visible landmarks.
  double depth = 1;
  // The depth of the nearest fifth of them. Under a pergola most points are on the far ground, and
  // this is nearer to the vines' distance.
  double near_depth = 1;
};

enum class CameraMotion : uint8_t { kTranslating, kStationary, kRotating, kDiscontinuous };

// A run of frames with one type of camera motion. Only translation makes depth observable. A submap
// persists through a pause or rotation that keeps landmarks visible, and those frames have poses
// too.
struct Segment {
  CameraMotion camera_motion = CameraMotion::kTranslating;
  // From 1, and both included.
  int first_frame = 0;
  int last_frame = 0;
  double from_s = 0;
  double to_s = 0;
  // Empty if the frames have no poses.
  std::optional<int> submap_index;
};

struct PointObservation {
  int frame = 0;
  cv::Point2f pixel;
};

struct ScenePoint {
  int submap_index = 0;
  cv::Vec3d position;
  // In frame order.
  std::vector<PointObservation> observations;
  cv::Vec3b bgr{128, 128, 128};
};

struct Reconstruction {
  // Element i is for frame i + 1, and is empty if that frame has no pose.
  std::vector<std::optional<PosedFrame>> posed_frames;
  // In order of time. Each frame is in exactly one.
  std::vector<Segment> segments;
  // Only with ReconstructOptions::keep_points.
  std::vector<ScenePoint> points;
  // Likewise. Point tracks that extend into a segment without depth, or across two submaps.
  std::vector<std::vector<PointObservation>> tracks_2d;

  // Null if `frame`, which counts from 1, has no pose.
  [[nodiscard]] const PosedFrame* FindPosedFrame(int frame) const {
    if (frame < 1 || frame > std::ssize(posed_frames)) return nullptr;
    const std::optional<PosedFrame>& posed_frame = posed_frames[frame - 1];
    return posed_frame ? &*posed_frame : nullptr;
  }
};

// The mean reprojection error; 0 if there are no observations.
[[nodiscard]] double ComputeMeanReprojectionErrorPx(const Reconstruction& reconstruction,
                                                    const ScenePoint& point);
[[nodiscard]] double ComputeMeanReprojectionErrorPx(const Reconstruction& reconstruction);

// One message, with its times, for each segment without translation and for each new submap.
[[nodiscard]] std::vector<std::string> DescribeSegments(const std::vector<Segment>& segments);

}  // namespace vinea
