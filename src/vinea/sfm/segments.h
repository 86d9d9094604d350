#pragma once

#include <optional>
#include <span>
#include <vector>

#include "vinea/flow/sparse_flow.h"
#include "vinea/sfm/reconstruction.h"

namespace vinea {

// A frame's 2D image motion.
struct FrameMotion {
  double time_s = 0;
  // The points' median shift from the previous frame, as a fraction of the frame's longer side.
  cv::Point2f shift;
  // The frame has no overlap with the previous one.
  bool is_shot_boundary = false;
};

// `matches` lead to the frame from the one before.
[[nodiscard]] FrameMotion SummarizeFrameMotion(double time_s, cv::Size size,
                                               const std::vector<PointMatch>& matches,
                                               bool is_shot_boundary);

// `frame_motions` and `posed_frames` have an element for each frame.
[[nodiscard]] std::vector<Segment> FindSegments(
    std::span<const FrameMotion> frame_motions,
    std::span<const std::optional<PosedFrame>> posed_frames);

}  // namespace vinea
