#pragma once

#include <vector>

#include "vinea/core/box.h"
#include "vinea/flow/sparse_flow.h"

namespace vinea {

// An object's transform between two frames: a point p maps to scale * p + shift.
struct Similarity {
  float scale = 1;
  cv::Point2f shift;

  [[nodiscard]] Box operator()(const Box& box) const {
    return ScaleBox(box, scale, scale) + cv::Point2d(shift);
  }
  [[nodiscard]] Similarity ComputeInverse() const { return {1 / scale, -shift / scale}; }
};

struct PropagationResult {
  Similarity transform;
  // The transform was estimated from points inside the box. If false, the box is occluded or out of
  // the frame, and the transform is that of the nearest points at its depth.
  bool visible = false;
};

// Propagates one box from frame to frame, forward or backward, by the flow inside it.
//
// Under parallax, points with similar flow are at one depth. The propagator stores the inliers of
// each step and estimates the next step from them. So an occluding leaf does not displace the box,
// even when it covers all of it.
class BoxPropagator {
 public:
  explicit BoxPropagator(const Box& box) : box_(box) {}

  // Not clipped to the frame.
  [[nodiscard]] const Box& GetBox() const { return box_; }

  // Moves the box into the second frame of `flow`.
  PropagationResult Propagate(const SparseFlow& flow);

  // Updates the state with a detection at `box` in the current frame.
  void Correct(const Box& box);

 private:
  Box box_;
  // The current positions of the last step's inliers.
  std::vector<cv::Point2f> inlier_positions_;
  // The fraction of the points inside the box that were inliers.
  double inlier_fraction_ = 0;
};

}  // namespace vinea
