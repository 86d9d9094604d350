#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "vinea/sfm/segments.h"
#include "vinea/sfm/submap.h"

namespace vinea {

struct TrackedFrame {
  double time_s = 0;
  cv::Size size;
  // The position noise of an inlier track.
  double noise_px = 1;
  // The frame has no overlap with the previous one.
  bool is_shot_boundary = false;
  Observations observations;
};

// Estimates poses from point tracks. It initializes a submap at the first valid frame pair, buffers
// each frame until its landmarks are final, and reinitializes when tracking is lost.
class Mapper {
 public:
  explicit Mapper(const ReconstructOptions& options) : options_(options) {}

  // Call for every frame, in order. Returns the ids of outlier tracks, in ascending order.
  std::vector<int> Add(TrackedFrame frame);

  [[nodiscard]] const std::optional<PosedFrame>& GetLatestFrame() const { return latest_frame_; }

  [[nodiscard]] Reconstruction Finish() &&;

 private:
  struct PendingFrame {
    FrameObservations frame_observations;
    std::optional<PosedFrame> posed_frame;
  };

  void TryInitializeSubmap(const TrackedFrame& frame);
  void FinalizeOldestFrame();
  void FinalizeSubmap();

  ReconstructOptions options_;
  std::optional<Submap> submap_;
  int submap_count_ = 0;
  int frame_count_ = 0;
  std::optional<PosedFrame> latest_frame_;
  std::deque<PendingFrame> pending_frames_;
  std::vector<FrameMotion> frame_motions_;
  Reconstruction result_;
};

}  // namespace vinea
