#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "vinea/sfm/bundle_adjustment.h"
#include "vinea/sfm/observation.h"
#include "vinea/sfm/reconstruct_options.h"
#include "vinea/sfm/reconstruction.h"

namespace vinea {

// The point observations of one frame.
struct FrameObservations {
  int frame = 0;
  Observations observations;
};

// The recent keyframes and points of one coordinate system.
class Submap {
 public:
  // `second_pose` is the result of InitializeTwoView() for `first` and `second`.
  Submap(int submap_index, const Camera& prior, double noise_px, const FrameObservations& first,
         const FrameObservations& second, const Pose& second_pose,
         const ReconstructOptions& options);

  // Estimates the frame's pose from the landmarks, starting at `initial_guess`. Returns nullopt if
  // there are too few inliers.
  [[nodiscard]] std::optional<PosedFrame> LocalizeFrame(const FrameObservations& frame_observations,
                                                        const Pose& initial_guess) const;

  // Localizes the next frame, and makes it a keyframe if needed. Returns nullopt if tracking is
  // lost.
  std::optional<PosedFrame> TrackFrame(const FrameObservations& frame_observations);

  // The ids of tracks that have become outliers since the last call, in ascending order.
  [[nodiscard]] std::vector<int> TakeOutlierIds();

  // The poses of earlier frames are final.
  [[nodiscard]] int GetFirstVariableFrame() const;

  [[nodiscard]] const Camera& GetCamera() const { return camera_; }

  // Makes the intrinsics constant, so that frames can be finalized.
  void FreezeIntrinsics();

  // Runs bundle adjustment on any keyframes that have not been adjusted yet.
  void RunFinalAdjustment();

  // Stores a finalized frame's observations, if `keep_points` is set.
  void RecordObservations(const FrameObservations& frame_observations,
                          const PosedFrame& posed_frame);

  // Removes the points last observed before `frame`. Recorded ones move to `retained_points`.
  void PrunePoints(int frame, std::vector<ScenePoint>& retained_points);

 private:
  struct Keyframe {
    int frame = 0;
    Pose pose;
  };
  struct KeyframeObservation {
    // An index into all of the submap's keyframes, including dropped ones.
    size_t keyframe = 0;
    cv::Point2f pixel;
  };
  struct Point {
    std::optional<Landmark> landmark;
    std::vector<KeyframeObservation> keyframe_observations;
    int last_frame = 0;
    ScenePoint scene_point;
  };

  [[nodiscard]] size_t GetKeyframeCount() const {
    return dropped_keyframe_count_ + keyframes_.size();
  }
  [[nodiscard]] const Pose& GetKeyframePose(const KeyframeObservation& observation) const {
    return keyframes_[observation.keyframe - dropped_keyframe_count_].pose;
  }
  [[nodiscard]] size_t GetFirstVariableKeyframe() const;
  [[nodiscard]] bool IsInlier(const Pose& pose, const Landmark& landmark, cv::Point2d pixel) const;
  [[nodiscard]] std::vector<LandmarkObservation> CollectLandmarkObservations(
      const FrameObservations& frame_observations) const;
  [[nodiscard]] bool NeedsKeyframe(const FrameObservations& frame_observations,
                                   const PosedFrame& posed_frame) const;
  void AddKeyframe(const FrameObservations& frame_observations, const Pose& pose, double depth);
  void AdjustKeyframes(size_t first_variable, const BundleAdjustmentOptions& options);
  void RunLocalAdjustment();
  void RunGlobalAdjustment();
  void DropOldKeyframes();

  int submap_index_;
  ReconstructOptions options_;
  Camera prior_;
  Camera camera_;
  double noise_px_;
  bool intrinsics_constant_ = false;
  Pose latest_pose_;
  std::deque<Keyframe> keyframes_;
  // How many keyframes came before keyframes_.front().
  size_t dropped_keyframe_count_ = 0;
  size_t unadjusted_keyframe_count_ = 0;
  size_t keyframe_landmark_count_ = 0;
  std::map<int, Point> points_;
  std::vector<int> outlier_ids_;
};

}  // namespace vinea
