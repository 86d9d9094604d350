#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "vinea/flow/keyframe_selector.h"
#include "vinea/flow/sparse_flow.h"
#include "vinea/track/tracker.h"

namespace vinea {

// A tracker's input for one frame. Its image and coordinates exclude the black bars.
struct AnalyzedFrame {
  Frame frame;
  FrameRecord record;
  // Set on the flow frames: the keyframes, and those on which the camera has moved enough.
  std::optional<Pyramid> pyramid;
  // From the previous flow frame.
  SparseFlow flow;
  // It has nothing in common with the previous flow frame, so every track must end.
  bool is_shot_boundary = false;
  // Set on the keyframes.
  std::optional<std::vector<Detection>> detections;
  // False for the placeholder of an unreadable image, which is never a keyframe.
  bool is_readable = true;
};

using FrameSink = std::function<void(const AnalyzedFrame&)>;

struct FrameAnalyzerOptions {
  KeyframeOptions keyframes{.flow_spacing = 0};
  bool crop_black_bars = false;
  // Where keyframes are selected by travel, the last frame of each shot becomes one too. The sink
  // then gets each frame one frame late.
  bool detect_at_shot_end = false;
  // If given, it is called with every readable frame, uncropped, on several threads at once.
  std::function<void(const Frame&)> on_frame;
};

// Selects the flow frames and keyframes, computes their flow and detections, and passes every frame
// to `sink` in order.
class FrameAnalyzer {
 public:
  FrameAnalyzer(Keyframes keyframes, FrameAnalyzerOptions options, FrameSink sink);
  ~FrameAnalyzer();

  // Analyzes the next frame on the calling thread.
  void AddFrame(Frame frame);

  // Analyzes all of `video` in parallel. The result has only `frames`, `warnings` and `pass`.
  [[nodiscard]] TrackingResult AnalyzeVideo(const Take& video, const Context& context);

 private:
  struct State;
  class Task;
  std::unique_ptr<State> state_;
};

}  // namespace vinea
