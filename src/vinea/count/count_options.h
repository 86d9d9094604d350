#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vinea/count/manual_edits.h"

namespace vinea {

class Tracker;

// Makes a tracker that drops the detections below `min_score`.
using TrackerFactory = std::function<std::unique_ptr<Tracker>(double min_score)>;

struct CountOptions {
  // Replaces the detector's own score threshold. It is read when the DetectionSource is made.
  std::optional<float> min_score;
  // The detection rate. By default, keyframes are selected by camera travel.
  std::optional<double> detect_hz;
  // Also counts the bunches in background rows.
  bool rows_behind = false;
  // Tracks online, without later frames, as on a robot. There is no map and no loop closure.
  bool causal = false;
  // The directory of a COLMAP model of the video, used instead of vinea's own reconstruction.
  std::optional<std::filesystem::path> colmap;
  // Replaces the default tracker.
  TrackerFactory make_tracker;

  // Only the bunches that cross the image's center in [start_s, end_s) count.
  std::optional<double> start_s;
  std::optional<double> end_s;
  // The length of row that the camera passes from `start_s` to `end_s`, or in the whole video. It
  // gives the reconstruction its scale.
  std::optional<double> length_m;

  // If false, no mask head runs, and the result has no images, outlines, areas or colors.
  bool make_thumbnails = true;
  // ComputeVideoHash() of the video, if the caller already has it.
  std::string video_hash;
  // From ReadManualEdits(). If non-empty, one must match this count's result id.
  std::vector<ManualEdit> manual_edits;

  // Throws OptionError.
  void Check() const;
};

}  // namespace vinea
