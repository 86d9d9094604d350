#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "vinea/sfm/camera.h"
#include "vinea/track/tracker.h"
#include "vinea/track/tracker_options.h"
#include "vinea/track/video_pass.h"

namespace vinea {

struct OnlineTrackerOptions {
  TrackerOptions tracker;
  // Replaces `tracker.score_threshold` with an estimate from the scores so far.
  bool estimate_score_threshold = false;
  // A bunch is counted this far after its first detection, or at once if it is in a shot's first
  // view. A lower value gives an earlier answer and more false positives.
  double lag_travel = 0.15;
  // It must then have this probability, or 0.5 while the camera has not moved.
  double min_probability = 0.65;
  // Bounds the memory and the time for a frame. Past it, the tracklets with the oldest last
  // detections are dropped.
  size_t max_tracklet_count = 1000;
  // Required with the caller's poses. Without those, its focal length is the prior of the estimate.
  std::optional<Camera> intrinsics;
};

// In the axes of the current camera: x right, y down and z forward. The unit is that of the
// caller's poses, and otherwise the submap's.
struct CameraFramePosition {
  cv::Vec3d position;
  cv::Matx33d covariance;
  cv::Size2d size;
};

// A bunch in the current frame.
struct OnlineBunch {
  // From 1, in the order of counting, and never reused. 0 while the track is tentative.
  int id = 0;
  int category = 0;
  // Clipped to the frame.
  Box box;
  // As in TrackedBunch, from the frames so far.
  double probability = 0;
  float mean_score = 0;
  // The detector's score in this frame; 0 where the box is propagated.
  float detection_score = 0;
  // Set once it has enough parallax, on frames with a pose.
  std::optional<CameraFramePosition> position;
};

// The default tracker over a sliding window, for robots. It uses no later frame and has no loop
// closure, so a return from beyond LandmarkOptions::window_travel is counted again.
class OnlineTracker {
 public:
  // Throws InputError if an option is out of range.
  explicit OnlineTracker(OnlineTrackerOptions options);
  ~OnlineTracker();

  // Takes the next frame from a FrameAnalyzer, and returns the bunches that show in it: the counted
  // ones by id, and then the tentative ones. `pose`, as from odometry, replaces the estimated one;
  // give it for every frame or for none. Throws InputError for a pose without `intrinsics`.
  std::vector<OnlineBunch> AddFrame(const AnalyzedFrame& frame,
                                    const std::optional<Pose>& pose = std::nullopt);

  [[nodiscard]] int GetCount() const;
  // The tracklets in memory.
  [[nodiscard]] size_t GetTrackletCount() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Runs an OnlineTracker over a video. The result has only counted bunches, and no map.
class OnlineVideoTracker final : public Tracker {
 public:
  explicit OnlineVideoTracker(OnlineTrackerOptions options) : options_(std::move(options)) {}

  [[nodiscard]] TrackingResult TrackVideo(const Take& video, const Keyframes& keyframes,
                                          const Context& context) const override;

 private:
  OnlineTrackerOptions options_;
};

}  // namespace vinea
