#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/core/spill_store.h"
#include "vinea/flow/sparse_flow.h"
#include "vinea/sfm/image_registration.h"

namespace vinea {

// A small gray image of one frame, for place recognition.
struct LoopKeyframe {
  // The caller's.
  int index = 0;
  // Only for warnings.
  double time_s = 0;
  cv::Size frame_size;
  // As in CameraTravel. It drifts, so it only proposes loop candidates.
  cv::Point2d offset;
  // A shot boundary lies between it and the previous keyframe, so their offsets are unrelated.
  bool starts_shot = false;
  SpillStore::Reader read_jpeg;

  [[nodiscard]] cv::Mat DecodeImage() const;
};

// Two views of one part of the row, from different passes or shots.
struct LoopClosure {
  // The later one.
  LoopKeyframe query;
  LoopKeyframe match;
  // From `query` to `match`, in the pixels of their small images.
  Registration registration;
};

struct LoopClosures {
  std::vector<LoopClosure> closures;
  // One sentence for each part of the video in which the camera returns without a closure.
  std::vector<std::string> warnings;
};

// Each keyframe is registered with at most three older ones that the offsets propose, and each
// closure corrects the offsets. So time is linear, and a one-way walk needs no registration.
class LoopDetector {
 public:
  // In order. It keeps a keyframe whenever `offset` has changed enough, and on both sides of a shot
  // boundary.
  void AddFrame(int index, double time_s, cv::Point2d offset, const Pyramid& pyramid,
                bool is_shot_boundary);

  [[nodiscard]] LoopClosures Finish(const Context& context) &&;

 private:
  void KeepLatestFrame();

  std::vector<LoopKeyframe> keyframes_;
  SpillStore image_store_;
  LoopKeyframe latest_;
  // Empty if `latest_` has been kept.
  cv::Mat latest_gray_;
  bool starts_shot_ = false;
};

// Transfers boxes from a closure's query frame to its match frame, in full-size pixels.
class LoopBoxTransfer {
 public:
  struct Result {
    // Clipped to the area that both frames show.
    Box box;
    // From 0 to 1. It increases with the normalized cross-correlation of the box's two appearances.
    double confidence = 0;
  };

  // `closure` must outlive it.
  explicit LoopBoxTransfer(const LoopClosure& closure);

  // Returns nullopt if too little of the box is in both frames.
  [[nodiscard]] std::optional<Result> TransferBox(const Box& query_box) const;
  // Returns an empty box in that case.
  [[nodiscard]] Box ClipToSharedArea(const Box& match_box) const;

 private:
  const LoopClosure& closure_;
  cv::Mat match_image_;
  cv::Mat warped_query_image_;
  // From full-size pixels to those of the small images.
  double query_scale_ = 1;
  double match_scale_ = 1;
  // In the pixels of `match_image_`.
  Box shared_area_;
};

}  // namespace vinea
