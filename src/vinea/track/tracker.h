#pragma once

#include <functional>
#include <opencv2/core/matx.hpp>
#include <optional>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/core/track.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/track/keyframes.h"

namespace vinea {

struct FrameRecord {
  double time_s = 0;
  // Without the black bars.
  cv::Size size;
  // The detector ran on this frame.
  bool is_keyframe = false;
  // The width of the black bars that were cropped from each side.
  cv::Point margin;
  // As in CameraTravel.
  double travel = 0;
  cv::Point2d offset;
};

// A triangulated bunch, in the axes and the unit of one submap.
struct BunchLandmark {
  int submap_index = 0;
  cv::Vec3d position;
  cv::Matx33d covariance;
  // The median width and height of its box.
  cv::Size2d size;
  // The square root of its largest box's area.
  double max_side = 0;
  // The minimum over its views, along the optical axis.
  double depth = 0;
  // The standard deviation of the depth, divided by the depth.
  double relative_depth_std = 0;
};

// The detection that shows a bunch best.
struct BestObservation {
  // Returns a JPEG; empty unless the tracker has a ThumbnailMaker.
  std::function<std::string()> read_thumbnail;
  int frame_number = 0;
  double time_s = 0;
  // In full-size pixels.
  cv::Size2d box_size_px;
  // Increases with the score and the size, and is lower at the frame's border.
  double quality = 0;
};

struct TrackedBunch {
  // Its score is the mean of its detections' scores.
  Track track;
  // Of being a real bunch of the near row. The paper's trackers give 1.
  double probability = 1;
  BestObservation best_observation;
  std::optional<BunchLandmark> landmark;
  // Of the landmark, in the coordinates of TrackingResult::camera_path.
  std::optional<cv::Point3d> map_position;
  // The landmark's size in that unit; empty without one.
  cv::Size2d map_size;
  // When it crosses the image's center line, in its first pass. It is -infinity if it was past that
  // line in the first frame, and infinity if it has not reached it in the last. A stretch holds the
  // bunches with start_s <= crossing_time_s < end_s, so adjacent stretches add up.
  double crossing_time_s = 0;
  // Some frame of its track has a camera pose.
  bool has_pose = false;
};

struct TrackingResult {
  // With ids from 1, in order of appearance. A bunch that was passed twice has both passes' boxes.
  std::vector<TrackedBunch> counted;
  // Real bunches that are assigned to a background row. Their ids continue from the count.
  std::vector<TrackedBunch> background;
  // Probable false positives and fragments. Their ids come last. To save memory, they have only
  // their first box and no thumbnail.
  std::vector<TrackedBunch> rejected;
  // One polyline for each submap, each starting where the previous one ends. x runs along the row
  // from the start, y away from the camera and z up. The unit is the median depth of the counted
  // bunches.
  std::vector<std::vector<cv::Point3d>> camera_path;
  // The frame number of each point of `camera_path`, flattened.
  std::vector<int> camera_path_frames;
  // Element i is frame i + 1.
  std::vector<FrameRecord> frames;
  // One sentence for each shot boundary, failed loop closure or other tracking problem.
  std::vector<std::string> warnings;
  VideoPass pass;
};

[[nodiscard]] inline std::vector<Track> ExtractTracks(std::vector<TrackedBunch> bunches) {
  std::vector<Track> tracks;
  tracks.reserve(bunches.size());
  for (TrackedBunch& bunch : bunches) tracks.push_back(std::move(bunch.track));
  return tracks;
}

// Implemented by FlowTracker, OnlineVideoTracker and the paper's trackers.
class Tracker {
 public:
  virtual ~Tracker() = default;
  [[nodiscard]] virtual TrackingResult TrackVideo(const Take& video, const Keyframes& keyframes,
                                                  const Context& context) const = 0;
};

}  // namespace vinea
