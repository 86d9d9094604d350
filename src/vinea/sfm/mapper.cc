#include "vinea/sfm/mapper.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "vinea/sfm/two_view_initializer.h"

namespace vinea {
namespace {

// Bounds the memory of a long pause, which makes no keyframes.
constexpr size_t kMaxPendingFrames = 900;
// The minimum fraction of the first frame's points that the second frame of a pair must observe.
constexpr double kMinPairOverlapFraction = 0.35;

}  // namespace

std::vector<int> Mapper::Add(TrackedFrame frame) {
  const FrameMotion frame_motion = SummarizeFrameMotion(
      frame.time_s, frame.size,
      pending_frames_.empty()
          ? std::vector<PointMatch>()
          : MatchObservations(pending_frames_.back().frame_observations.observations,
                              frame.observations),
      frame.is_shot_boundary);
  if (options_.keep_trajectory) frame_motions_.push_back(frame_motion);

  FrameObservations frame_observations{++frame_count_, std::move(frame.observations)};
  latest_frame_ = submap_ && !frame_motion.is_shot_boundary
                      ? submap_->TrackFrame(frame_observations)
                      : std::nullopt;
  if (frame_motion.is_shot_boundary || (submap_ && !latest_frame_)) FinalizeSubmap();
  pending_frames_.push_back({std::move(frame_observations), latest_frame_});
  if (!submap_) TryInitializeSubmap(frame);

  const size_t pending_count = pending_frames_.size();
  if (submap_ && pending_frames_.size() > kMaxPendingFrames && pending_frames_.front().posed_frame)
    submap_->FreezeIntrinsics();
  while (pending_frames_.size() > kMaxPendingFrames ||
         (submap_ &&
          pending_frames_.front().frame_observations.frame < submap_->GetFirstVariableFrame())) {
    FinalizeOldestFrame();
  }
  if (!submap_) return {};
  if (pending_frames_.size() < pending_count)
    submap_->PrunePoints(pending_frames_.front().frame_observations.frame, result_.points);
  return submap_->TakeOutlierIds();
}

void Mapper::TryInitializeSubmap(const TrackedFrame& frame) {
  const FrameObservations& second = pending_frames_.back().frame_observations;
  // A lost track never resumes, so the overlap with this frame decreases monotonically with age.
  const auto first = std::ranges::partition_point(pending_frames_, [&](const PendingFrame& old) {
    return static_cast<double>(
               MatchObservations(old.frame_observations.observations, second.observations).size()) <
           kMinPairOverlapFraction *
               static_cast<double>(old.frame_observations.observations.size());
  });
  if (pending_frames_.end() - first < 2) return;
  const Camera prior{frame.size,
                     options_.focal_prior * std::max(frame.size.width, frame.size.height)};
  const std::optional<Pose> pose = InitializeTwoView(
      prior, MatchObservations(first->frame_observations.observations, second.observations),
      frame.noise_px);
  if (!pose) return;

  Submap submap(submap_count_, prior, frame.noise_px, first->frame_observations, second, *pose,
                options_);
  latest_frame_ = submap.LocalizeFrame(second, *pose);
  if (!latest_frame_) return;
  std::optional<PosedFrame> posed_frame = latest_frame_;
  for (auto old = pending_frames_.rbegin(); old != pending_frames_.rend() && posed_frame; ++old) {
    old->posed_frame = posed_frame =
        submap.LocalizeFrame(old->frame_observations, posed_frame->pose);
  }
  submap_ = std::move(submap);
  ++submap_count_;
}

void Mapper::FinalizeOldestFrame() {
  auto& [frame_observations, posed_frame] = pending_frames_.front();
  if (posed_frame && submap_) {
    const std::optional<PosedFrame> refined =
        submap_->LocalizeFrame(frame_observations, posed_frame->pose);
    posed_frame->camera = submap_->GetCamera();
    if (refined) posed_frame = refined;
    submap_->RecordObservations(frame_observations, *posed_frame);
  }
  if (options_.keep_trajectory) result_.posed_frames.push_back(posed_frame);
  pending_frames_.pop_front();
}

void Mapper::FinalizeSubmap() {
  if (submap_) submap_->RunFinalAdjustment();
  while (!pending_frames_.empty()) FinalizeOldestFrame();
  if (submap_) submap_->PrunePoints(std::numeric_limits<int>::max(), result_.points);
  submap_.reset();
}

Reconstruction Mapper::Finish() && {
  FinalizeSubmap();
  result_.segments = FindSegments(frame_motions_, result_.posed_frames);
  return std::move(result_);
}

}  // namespace vinea
