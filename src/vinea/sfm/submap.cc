#include "vinea/sfm/submap.h"

#include <algorithm>
#include <bit>
#include <opencv2/core.hpp>
#include <utility>

#include "vinea/core/median.h"
#include "vinea/sfm/inverse_depth.h"

namespace vinea {
namespace {

constexpr size_t kMinLandmarks = 10;
constexpr double kMaxErrorSigmas = 4;
// As fractions of the near points' depth. A shorter baseline constrains a point's depth too little.
constexpr double kMinBaseline = 0.02;
// A nearer point is a mismatch, and a farther one is not worth keeping.
constexpr double kMinRelativeDepth = 0.05;
constexpr double kMaxRelativeDepth = 50;
// A keyframe is inserted early when only this fraction of the last one's landmarks remains.
constexpr double kKeyframeLandmarkFraction = 0.6;
// Constant keyframes before the window fix the gauge.
constexpr size_t kConstantKeyframes = 8;
constexpr int kIntrinsicsIterations = 16;

}  // namespace

Submap::Submap(int submap_index, const Camera& prior, double noise_px,
               const FrameObservations& first, const FrameObservations& second,
               const Pose& second_pose, const ReconstructOptions& options)
    : submap_index_(submap_index),
      options_(options),
      prior_(prior),
      camera_(prior),
      noise_px_(noise_px) {
  AddKeyframe(first, {}, 1);
  // InitializeTwoView() accepted the baseline, regardless of the near points' depth.
  AddKeyframe(second, second_pose,
              std::min(1.0, cv::norm(second_pose.center) / (2 * kMinBaseline)));
  RunLocalAdjustment();
  latest_pose_ = keyframes_.back().pose;
}

bool Submap::IsInlier(const Pose& pose, const Landmark& landmark, cv::Point2d pixel) const {
  return ComputeReprojectionErrorPx(camera_, pose, landmark, pixel) < kMaxErrorSigmas * noise_px_;
}

std::vector<LandmarkObservation> Submap::CollectLandmarkObservations(
    const FrameObservations& frame_observations) const {
  std::vector<LandmarkObservation> visible_landmarks;
  for (const Observation& observation : frame_observations.observations) {
    const auto point = points_.find(observation.id);
    if (point == points_.end()) continue;
    if (const auto& landmark = point->second.landmark) {
      visible_landmarks.push_back({&*landmark, observation.pixel});
    }
  }
  return visible_landmarks;
}

std::optional<PosedFrame> Submap::LocalizeFrame(const FrameObservations& frame_observations,
                                                const Pose& initial_guess) const {
  const std::vector<LandmarkObservation> visible_landmarks =
      CollectLandmarkObservations(frame_observations);
  if (visible_landmarks.size() < kMinLandmarks) return std::nullopt;
  const Pose pose = RefineAbsolutePose(camera_, initial_guess, visible_landmarks, noise_px_);
  std::vector<double> inverse_depths;
  for (const auto& [landmark, pixel] : visible_landmarks) {
    // Twice the inlier tolerance, since points observed in only two keyframes are still imprecise.
    if (ComputeReprojectionErrorPx(camera_, pose, *landmark, pixel) <
        2 * kMaxErrorSigmas * noise_px_) {
      inverse_depths.push_back(landmark->GetInverseDepth() /
                               landmark->TransformToCameraScaled(pose)[2]);
    }
  }
  if (inverse_depths.size() < std::max(kMinLandmarks, visible_landmarks.size() / 4))
    return std::nullopt;
  const double median = ComputeMedian(inverse_depths);
  if (!(median > 0)) return std::nullopt;
  return PosedFrame{submap_index_, camera_, pose, 1 / median,
                    1 / ComputeNearPointQuantile(inverse_depths)};
}

bool Submap::NeedsKeyframe(const FrameObservations& frame_observations,
                           const PosedFrame& posed_frame) const {
  const double baseline =
      cv::norm(posed_frame.pose.center - keyframes_.back().pose.center) / posed_frame.near_depth;
  if (baseline < kMinBaseline) return false;
  const size_t landmark_count = CollectLandmarkObservations(frame_observations).size();
  return baseline >= options_.keyframe_baseline || landmark_count < 4 * kMinLandmarks ||
         static_cast<double>(landmark_count) <
             kKeyframeLandmarkFraction * static_cast<double>(keyframe_landmark_count_);
}

std::optional<PosedFrame> Submap::TrackFrame(const FrameObservations& frame_observations) {
  std::optional<PosedFrame> posed_frame = LocalizeFrame(frame_observations, latest_pose_);
  if (!posed_frame) return std::nullopt;
  for (const Observation& observation : frame_observations.observations) {
    if (const auto point = points_.find(observation.id); point != points_.end()) {
      point->second.last_frame = frame_observations.frame;
    }
  }
  if (NeedsKeyframe(frame_observations, *posed_frame)) {
    AddKeyframe(frame_observations, posed_frame->pose, posed_frame->near_depth);
    const size_t count = GetKeyframeCount();
    if (!intrinsics_constant_ && count >= options_.intrinsics_keyframe_count) {
      FreezeIntrinsics();
    } else if (!intrinsics_constant_ && count >= 4 && std::has_single_bit(count)) {
      RunGlobalAdjustment();
    } else if (count < options_.window_size ||
               unadjusted_keyframe_count_ >= options_.adjustment_interval) {
      RunLocalAdjustment();
    }
    DropOldKeyframes();
    posed_frame->camera = camera_;
    posed_frame->pose = keyframes_.back().pose;
  }
  latest_pose_ = posed_frame->pose;
  return posed_frame;
}

void Submap::AddKeyframe(const FrameObservations& frame_observations, const Pose& pose,
                         double depth) {
  keyframes_.push_back({frame_observations.frame, pose});
  ++unadjusted_keyframe_count_;
  keyframe_landmark_count_ = 0;
  for (const Observation& observation : frame_observations.observations) {
    Point& point = points_[observation.id];
    point.last_frame = frame_observations.frame;
    point.keyframe_observations.push_back({GetKeyframeCount() - 1, observation.pixel});
    const KeyframeObservation& first = point.keyframe_observations.front();
    if (!point.landmark &&
        cv::norm(GetKeyframePose(first).center - pose.center) >= kMinBaseline * depth) {
      const Landmark landmark =
          TriangulateLandmark(camera_, pose, observation.pixel,
                              BackProjectRay(camera_, GetKeyframePose(first), first.pixel));
      const double relative_inverse_depth = landmark.GetInverseDepth() * depth;
      if (relative_inverse_depth > -0.1 && relative_inverse_depth < 1 / kMinRelativeDepth &&
          ComputeReprojectionErrorPx(camera_, GetKeyframePose(first), landmark, first.pixel) <
              2 * kMaxErrorSigmas * noise_px_) {
        point.landmark = landmark;
      } else {
        outlier_ids_.push_back(observation.id);
      }
    }
    if (point.landmark) ++keyframe_landmark_count_;
  }
}

size_t Submap::GetFirstVariableKeyframe() const {
  return std::max<size_t>(GetKeyframeCount() - std::min(GetKeyframeCount(), options_.window_size),
                          1);
}

int Submap::GetFirstVariableFrame() const {
  // A frame's pose depends on landmarks that later keyframes still adjust.
  return intrinsics_constant_ && GetKeyframeCount() > options_.window_size + kConstantKeyframes / 2
             ? keyframes_[GetFirstVariableKeyframe() - kConstantKeyframes / 2 -
                          dropped_keyframe_count_]
                   .frame
             : 0;
}

void Submap::RunLocalAdjustment() {
  AdjustKeyframes(GetFirstVariableKeyframe(),
                  {.iterations = options_.iterations, .noise_px = noise_px_});
}

void Submap::RunGlobalAdjustment() {
  AdjustKeyframes(1, {.iterations = kIntrinsicsIterations, .noise_px = noise_px_, .prior = prior_});
}

void Submap::FreezeIntrinsics() {
  if (!std::exchange(intrinsics_constant_, true)) RunGlobalAdjustment();
}

void Submap::RunFinalAdjustment() {
  FreezeIntrinsics();
  if (unadjusted_keyframe_count_ > 0) RunLocalAdjustment();
}

void Submap::AdjustKeyframes(size_t first_variable, const BundleAdjustmentOptions& options) {
  BundleAdjustmentProblem bundle{.camera = camera_,
                                 .constant_pose_count = first_variable - dropped_keyframe_count_};
  for (const Keyframe& keyframe : keyframes_) bundle.poses.push_back(keyframe.pose);
  std::vector<std::pair<int, Point*>> adjusted_points;
  for (auto& [id, point] : points_) {
    if (!point.landmark || point.keyframe_observations.size() < 2 ||
        point.keyframe_observations.back().keyframe < first_variable) {
      continue;
    }
    for (const KeyframeObservation& observation : point.keyframe_observations) {
      bundle.measurements.push_back({observation.keyframe - dropped_keyframe_count_,
                                     adjusted_points.size(), observation.pixel});
    }
    bundle.landmarks.push_back(*point.landmark);
    adjusted_points.emplace_back(id, &point);
  }

  RunBundleAdjustment(bundle, options);

  unadjusted_keyframe_count_ = 0;
  camera_ = bundle.camera;
  for (size_t i = 0; i < keyframes_.size(); ++i) keyframes_[i].pose = bundle.poses[i];
  for (size_t i = 0; i < adjusted_points.size(); ++i) {
    const auto [id, point] = adjusted_points[i];
    const auto is_outlier = [&](const KeyframeObservation& observation) {
      return !IsInlier(GetKeyframePose(observation), bundle.landmarks[i], observation.pixel);
    };
    if (is_outlier(point->keyframe_observations.back())) outlier_ids_.push_back(id);
    std::erase_if(point->keyframe_observations, is_outlier);
    point->landmark =
        point->keyframe_observations.size() < 2 ? std::nullopt : std::optional(bundle.landmarks[i]);
  }
}

void Submap::DropOldKeyframes() {
  if (!intrinsics_constant_ || keyframes_.size() <= options_.window_size + kConstantKeyframes)
    return;
  for (; keyframes_.size() > options_.window_size + kConstantKeyframes; ++dropped_keyframe_count_)
    keyframes_.pop_front();
  for (auto& [id, point] : points_) {
    std::erase_if(point.keyframe_observations, [&](const KeyframeObservation& observation) {
      return observation.keyframe < dropped_keyframe_count_;
    });
  }
}

std::vector<int> Submap::TakeOutlierIds() {
  std::ranges::sort(outlier_ids_);
  return std::exchange(outlier_ids_, {});
}

void Submap::RecordObservations(const FrameObservations& frame_observations,
                                const PosedFrame& posed_frame) {
  if (!options_.keep_points) return;
  for (const Observation& observation : frame_observations.observations) {
    const auto entry = points_.find(observation.id);
    if (entry == points_.end()) continue;
    Point& point = entry->second;
    if (!point.landmark || !IsInlier(posed_frame.pose, *point.landmark, observation.pixel) ||
        point.landmark->GetInverseDepth() * posed_frame.near_depth < 1 / kMaxRelativeDepth) {
      continue;
    }
    if (point.scene_point.observations.empty()) point.scene_point.bgr = observation.bgr;
    point.scene_point.position = point.landmark->GetPosition();
    point.scene_point.observations.push_back({frame_observations.frame, observation.pixel});
  }
}

void Submap::PrunePoints(int frame, std::vector<ScenePoint>& retained_points) {
  for (auto entry = points_.begin(); entry != points_.end();) {
    Point& point = entry->second;
    if (point.last_frame >= frame) {
      ++entry;
      continue;
    }
    if (point.scene_point.observations.size() >= 2) {
      point.scene_point.submap_index = submap_index_;
      point.scene_point.observations.shrink_to_fit();
      retained_points.push_back(std::move(point.scene_point));
    }
    entry = points_.erase(entry);
  }
}

}  // namespace vinea
