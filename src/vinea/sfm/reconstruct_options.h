#pragma once

#include <cstddef>
#include <filesystem>

namespace vinea {

// The defaults are the fast preset, which is used for counting.
struct ReconstructOptions {
  // The target number of simultaneously tracked points.
  int points = 160;
  // Tracks on an image with the area of 960×540 rather than 480×270.
  bool high_resolution = false;
  // The baseline between keyframes, as a fraction of the near points' depth.
  double keyframe_baseline = 0.07;
  // Local bundle adjustment optimizes the last `window_size` keyframes, once every
  // `adjustment_interval` keyframes.
  size_t window_size = 6;
  size_t adjustment_interval = 2;
  int iterations = 3;
  // The intrinsics are estimated from this many of a submap's first keyframes, and then constant.
  size_t intrinsics_keyframe_count = 32;
  // As a fraction of the frame's longer side. Typical of a phone's main camera.
  double focal_prior = 0.8;
  // Keeps every point with its observations, so that memory grows with the video's length.
  bool keep_points = false;
  // If false, Finish() returns no poses or segments, and memory does not grow with the video.
  bool keep_trajectory = true;
  // If not empty, the poses and points come from the COLMAP model in this directory instead.
  std::filesystem::path colmap;

  [[nodiscard]] static ReconstructOptions MakeHighAccuracyPreset() {
    return {.points = 1000,
            .high_resolution = true,
            .keyframe_baseline = 0.06,
            .window_size = 10,
            .adjustment_interval = 3,
            .iterations = 4,
            .intrinsics_keyframe_count = 64,
            .keep_points = true};
  }
};

}  // namespace vinea
