#pragma once

#include <span>
#include <vector>

#include "vinea/flow/sparse_flow.h"
#include "vinea/sfm/observation.h"
#include "vinea/sfm/patch_template.h"

namespace vinea {

// Tracks corners while they remain visible. The frame's SparseFlow predicts each position, and the
// corner's PatchTemplate refines it.
class PointTracker {
 public:
  // Tracks about `target_point_count` points. `high_resolution` uses twice the pyramid's width.
  PointTracker(int target_point_count, bool high_resolution)
      : target_point_count_(target_point_count), high_resolution_(high_resolution) {}

  // Returns the points in the next frame. `flow` leads to it from the previous frame.
  [[nodiscard]] Observations Add(const ImageSource& image_source, const Pyramid& pyramid,
                                 const SparseFlow& flow);

  // Ends the tracks in `ids`, which are in ascending order, so that new ones can replace them.
  void DropTracks(std::span<const int> ids);
  void DropAllTracks() { tracks_.clear(); }

  // The side of a tracking pixel in the last frame, in full-size pixels.
  [[nodiscard]] double GetPixelSize() const { return pixel_size_; }

 private:
  struct PointTrack {
    int id = 0;
    // In full-size pixels.
    cv::Point2f position;
    cv::Point2f shift;
    PatchTemplate patch;
  };

  void TrackFeatures(const cv::Mat& gray, const Pyramid& pyramid, const SparseFlow& flow);
  void DetectNewFeatures(const cv::Mat& gray, cv::Size frame_size);

  int target_point_count_;
  bool high_resolution_;
  double pixel_size_ = 1;
  int next_id_ = 0;
  // The track count after the last corner detection, and the number of frames since.
  size_t track_count_at_detection_ = 0;
  int frames_since_detection_ = 0;
  Pyramid previous_;
  std::vector<PointTrack> tracks_;
};

}  // namespace vinea
