#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "vinea/core/mask.h"
#include "vinea/core/progress.h"
#include "vinea/count/count_options.h"
#include "vinea/media/take.h"
#include "vinea/model/model.h"
#include "vinea/track/keyframes.h"

namespace vinea {

struct BoxFile;

// Segments `box`. The box and the mask are in the pixels of `bgr`. Thread-safe.
using BoxSegmenter = std::function<Mask(const cv::Mat& bgr, const Box& box)>;

// The detections and masks of a count. It holds the networks, so one source serves any number of
// videos, and copies share them.
struct DetectionSource {
  // The display name.
  std::string name;
  // The names of Detection::category; may be empty.
  std::vector<std::string> classes;
  // CountOptions::min_score, or else the detector's own threshold.
  float score_threshold = 0;
  std::function<Keyframes(const Take&, const CountOptions&)> make_keyframes;
  // Empty if there is no mask head.
  BoxSegmenter segment_box;
  // Null unless the detections come from a file.
  std::shared_ptr<const BoxFile> file;
};

// Each of these throws OptionError if `options` is invalid.

[[nodiscard]] DetectionSource MakeModelSource(const Model& model, std::string name,
                                              const CountOptions& options, const Context& context);

// Every row of the MOT file is a detection. The masks come from the default model.
[[nodiscard]] DetectionSource MakeMotFileSource(const std::filesystem::path& path,
                                                const CountOptions& options,
                                                const Context& context);

// `detector` should return boxes down to TrackerOptions::GetMinDetectionScore(), well under its
// `score_threshold`. The masks come from the default model.
[[nodiscard]] DetectionSource MakeFunctionSource(ImageDetector detector, float score_threshold,
                                                 std::string name, const CountOptions& options,
                                                 const Context& context);

// The detector and keyframe rule of an online count, for a caller that supplies its own frames.
[[nodiscard]] Keyframes MakeOnlineKeyframes(const Model& model, const CountOptions& options,
                                            const Context& context);

}  // namespace vinea
