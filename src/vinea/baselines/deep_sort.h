#pragma once

#include <deque>
#include <functional>
#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/baselines/kalman_filter.h"
#include "vinea/core/track.h"
#include "vinea/track/detected_frame.h"

namespace vinea {

// The defaults are those of Wojke et al. 2017. Ages count the detector's frames.
struct DeepSortOptions {
  // The maximum distance from a detection to the nearest embedding in a track's gallery.
  double max_cosine_distance = 0.2;
  // The number of recent embeddings stored for each track.
  size_t gallery_size = 100;
  double min_iou = 0.3;
  // A track is confirmed by this many consecutive detections, and ends after `max_age` misses.
  size_t min_hits = 3;
  int max_age = 30;
};

// DeepSORT: a matching cascade by appearance under a Mahalanobis gate, then matching by overlap.
class DeepSort {
 public:
  explicit DeepSort(const DeepSortOptions& options = {}) : options_(options) {}

  // `embeddings` has one unit-norm row for each detection. No box may be empty.
  void AddFrame(const DetectedFrame& frame, const cv::Mat1f& embeddings);

  void FinalizeAllTracks();

  // The confirmed tracks, each with all of its detections. They have no ids yet.
  [[nodiscard]] std::vector<Track> Finish() &&;

 private:
  struct Target {
    BoxKalmanFilter filter;
    Track track;
    std::deque<cv::Mat1f> gallery;
    // Frames since its last detection.
    int age = 0;
  };

  [[nodiscard]] bool IsConfirmed(const Target& target) const {
    return target.track.boxes.size() >= options_.min_hits;
  }
  void UpdateTarget(const DetectedFrame& frame, const cv::Mat1f& embeddings, int detection,
                    Target& target) const;
  void FinalizeTracksIf(const std::function<bool(const Target&)>& should_finalize);

  DeepSortOptions options_;
  std::vector<Target> targets_;
  std::vector<Track> finalized_tracks_;
};

}  // namespace vinea
