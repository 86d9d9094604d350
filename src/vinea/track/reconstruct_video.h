#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/sfm/reconstruction.h"
#include "vinea/track/detected_frame.h"
#include "vinea/track/video_pass.h"

namespace vinea {

// The detections of a keyframe, without those that cover no pixel of the image.
[[nodiscard]] DetectedFrame MakeDetectedFrame(const AnalyzedFrame& keyframe);

// The input of the paper's SfM methods.
struct ReconstructedVideo {
  // Without bunches.
  TrackingResult result;
  std::vector<DetectedFrame> keyframes;
  Reconstruction reconstruction;
};

// The high-accuracy reconstruction of `video`, or the COLMAP model in `colmap` if that is not
// empty. `on_frame`, if given, is called with every readable frame, on several threads at once.
[[nodiscard]] ReconstructedVideo ReconstructVideo(
    const Take& video, const Keyframes& keyframes, const std::filesystem::path& colmap,
    const Context& context, const std::function<void(const Frame&)>& on_frame = {});

struct ReconstructSummary {
  int frame_count = 0;
  int posed_frame_count = 0;
  size_t point_count = 0;
  double mean_error_px = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> read_errors;
};

// Writes a COLMAP model and summary.json to `directory`. Throws InputError for a video of one
// frame.
ReconstructSummary WriteReconstruction(const std::filesystem::path& video,
                                       const std::filesystem::path& directory,
                                       const Context& context);

}  // namespace vinea
