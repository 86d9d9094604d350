#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/infer/image_detector.h"
#include "vinea/media/video_reader.h"

namespace vinea {

class Detector;

// Selects the keyframes. It is called for each readable frame, in order.
using KeyframeRule = std::function<bool(const Frame&)>;

// Returns a keyframe's detections. Several threads may call it at once.
using KeyframeDetector = std::function<std::vector<Detection>(const Frame&)>;

// Element i holds the boxes of frame i + 1, as ReadMotDetections() returns them.
using BoxesByFrame = std::vector<std::vector<Detection>>;

// The frames on which the detector runs, and the detector.
struct Keyframes {
  // If empty, keyframes are selected by camera travel.
  KeyframeRule rule;
  KeyframeDetector detector;
  // If given, it is called for each keyframe in order, before `detector`.
  std::function<void(const Frame&)> prepare;
};

// Frames 1, 1 + skip, 1 + 2 skip and so on. Throws InputError if `skip` is under 1.
[[nodiscard]] KeyframeRule SelectEveryNthFrame(int skip);

// About `rate_hz` frames a second by their timestamps, or all if there are fewer.
[[nodiscard]] KeyframeRule SelectFramesAtRate(double rate_hz);

[[nodiscard]] KeyframeRule SelectFramesWithBoxes(const BoxesByFrame& boxes);

[[nodiscard]] KeyframeDetector MakeKeyframeDetector(ImageDetector detector);
[[nodiscard]] KeyframeDetector MakeKeyframeDetector(BoxesByFrame boxes);

// Runs `detector` at an input size that it estimates from the frames so far, whereas
// MakeVideoDetector() samples the whole video.
[[nodiscard]] Keyframes MakeAdaptiveKeyframes(KeyframeRule rule,
                                              std::shared_ptr<const Detector> detector);

}  // namespace vinea
