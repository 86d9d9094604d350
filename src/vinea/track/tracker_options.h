#pragma once

#include <filesystem>
#include <functional>
#include <opencv2/core/mat.hpp>
#include <string>

#include "vinea/core/box.h"
#include "vinea/flow/keyframe_selector.h"

// Every parameter of the tracker. Windows and timeouts are in camera travel (see KeyframeOptions),
// never in time.

namespace vinea {

struct TrackletOptions {
  // Detections below this fraction of the score threshold are ignored.
  double min_score_ratio = 0.75;
  // A detection is a duplicate if it has under this fraction of another's score,
  double duplicate_score_ratio = 0.8;
  // and their intersection over minimum exceeds this.
  double duplicate_containment = 0.6;
  // The minimum IoU of a propagated box with a detection at or above the score threshold,
  double min_iou = 0.2;
  // and with one below it.
  double min_low_score_iou = 0.35;
  // The fraction of the way that a propagated box moves towards its detection.
  double correction_gain = 0.6;
  // After a miss, a tracklet takes no detection that is further than this from its last.
  double max_gap_travel = 0.3;
  // A tracklet is propagated this far before its first detection and after its last.
  double extrapolation_travel = 0.4;
  // A tracklet whose own existence log-odds are lower is dropped at its end, to save memory.
  double min_log_odds = -3;
};

struct SmoothingOptions {
  // Over this travel, the flow's error grows to that of one detection.
  double process_noise_travel = 0.1;
  // An edge with a residual of this fraction of the box's side has half the weight.
  double outlier_scale = 0.15;
};

struct LandmarkOptions {
  // The error of a box's center due to occlusion, as a fraction of its side.
  double center_noise = 0.2;
  // A tracklet with a higher relative_depth_std has no landmark.
  double max_relative_depth_std = 0.2;
  // The poses' drift, as a fraction of the depth for each unit of travel.
  double drift_rate = 0.03;
  // Landmarks are compared, and the row's depth is estimated, within this travel.
  double window_travel = 3;
};

// Log-odds are the dot products of these with EdgeFeatures, ExistenceFeatures and RowFeatures.
struct TrackerWeights {
  cv::Vec<double, 8> edge;
  cv::Vec<double, 3> existence;
  cv::Vec<double, 4> row;
};

// The output of `vinea-counting-benchmark fit` on the tuning split.
[[nodiscard]] TrackerWeights GetFittedWeights();

// Encodes a small image of a box, which is in the pixels of the BGR image.
using ThumbnailMaker = std::function<std::string(const cv::Mat&, const Box&)>;

struct TrackerOptions {
  // The detector's own threshold, near its best F1. Scores are used relative to it, and a bunch
  // that could be seen only once counts from it.
  double score_threshold = 0.35;
  // Counts the bunches of the background rows too.
  bool count_background_rows = false;
  // Takes the keyframes' boxes as true and complete, as for manual annotations: each tracklet is a
  // counted bunch, and no poses are estimated.
  bool has_exact_boxes = false;
  // If not empty, the poses come from the COLMAP model in this directory.
  std::filesystem::path colmap_directory;
  // If given, each bunch gets a thumbnail.
  ThumbnailMaker make_thumbnail;

  KeyframeOptions keyframes;
  TrackletOptions tracklets;
  SmoothingOptions smoothing;
  LandmarkOptions landmarks;
  TrackerWeights weights = GetFittedWeights();
  // Two tracklets cannot be linked if more than this fraction of the shorter one's keyframes detect
  // both.
  double max_co_detection_fraction = 0.25;
  // A cluster adds nothing to the count up to the first probability, and a whole bunch from the
  // second. In between it adds a fraction, which offsets the bunches that are never detected.
  double min_counted_probability = 0.2;
  double certain_probability = 0.5;
  // A keyframe without a detection is a miss if this fraction of the box is in the frame.
  double min_detectable_fraction = 0.6;
  // A propagated box is output if this fraction of it is in the frame.
  double min_output_fraction = 0.3;
  // Misses between two detections get boxes if the detections are at most this far apart.
  double max_interpolation_travel = 0.3;

  // The detector need not return boxes with lower scores.
  [[nodiscard]] double GetMinDetectionScore() const {
    return tracklets.min_score_ratio * score_threshold;
  }
};

}  // namespace vinea
