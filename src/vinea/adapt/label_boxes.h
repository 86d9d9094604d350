#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"
#include "vinea/track/keyframes.h"
#include "vinea/track/tracker.h"

namespace vinea {

enum class Geometry : uint8_t {
  // Optical flow of each box's points, blended from the previous and the next keyframe.
  kFlow,
  // The paper's method: SIFT matches from the previous keyframe.
  kFeatures,
  // The same method, with observations of one 3D point as the matches.
  kSfm,
};

struct PseudoBoxes {
  // Element i of each is frame i + 1.
  std::vector<FrameRecord> frames;
  std::vector<std::vector<Annotation>> boxes;
  // One message for each shot boundary: a cut, a covered lens or a change of frame size.
  std::vector<std::string> shot_boundary_warnings;
  // One message for each part of the video that could not be read.
  std::vector<std::string> read_errors;
};

// Propagates the keyframes' boxes, unfiltered, to the other frames. `on_frame`, if set, is called
// for every frame, concurrently. kSfm runs its own reconstruction unless `colmap` names a model.
[[nodiscard]] PseudoBoxes PropagateKeyframeBoxes(
    const std::filesystem::path& video, const Keyframes& keyframes, Geometry geometry,
    const Context& context, const std::function<void(const Frame&)>& on_frame = {},
    const std::filesystem::path& colmap = {});

struct LabelBoxesOptions {
  // The best value in the paper.
  static constexpr int kDefaultSkip = 2;
  // Above the model's own threshold, since a false box harms training more than a missing one.
  static constexpr float kScoreThresholdFactor = 1.25F;

  // A MOT file of manual annotations, in place of a detector's boxes.
  std::optional<std::filesystem::path> keyframes;
  // Frames 1, 1 + skip and so on are keyframes. By default those that `keyframes` has boxes on, or
  // without that file kDefaultSkip.
  std::optional<int> skip;
  Geometry geometry = Geometry::kFlow;
  // The directory of a COLMAP model of the video, for kSfm.
  std::optional<std::filesystem::path> colmap;
  // A model file, "fast" or "accurate".
  std::string model = "fast";
  // The minimum score of a detection. By default, kScoreThresholdFactor times the model's
  // threshold.
  std::optional<float> min_score;
  // Saves each frame as an image, which dominates the run time.
  bool images = true;

  // Throws InputError if a value is out of range or two options conflict.
  void Check() const;
};

struct LabelBoxesSummary {
  int frame_count = 0;
  int64_t box_count = 0;
  // Empty if no model ran.
  std::string model_sha256;
  std::vector<std::string> warnings;
  std::vector<std::string> read_errors;
};

// Writes annotations.json and images/ into `directory`.
LabelBoxesSummary LabelBoxes(const std::filesystem::path& video, const LabelBoxesOptions& options,
                             const std::filesystem::path& directory, const Context& context);

}  // namespace vinea
