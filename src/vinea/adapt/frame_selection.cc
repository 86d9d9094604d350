#include "vinea/adapt/frame_selection.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace vinea {
namespace {

// A bunch crosses the frame in about 10 keyframes.
constexpr int kKeyframesPerSegment = 16;
// A shorter video is subdivided towards this many frames, so that some can be held out.
constexpr int kMinFrameCount = 24;
// A propagated box is reliable up to this time from a keyframe.
constexpr double kMaxPropagationS = 0.5;

}  // namespace

std::vector<int> SelectFramesToLabel(std::span<const int> keyframes, int budget) {
  const auto keyframe_count = static_cast<int>(keyframes.size());
  std::set<int> frames;
  if (keyframe_count > budget) {
    const int length = std::min(budget, kKeyframesPerSegment);
    const int segment_count = budget / length;
    for (int segment = 0; segment < segment_count; ++segment) {
      const double center = (segment + 0.5) * keyframe_count / segment_count;
      frames.insert_range(keyframes.subspan(static_cast<size_t>(center - length / 2.0), length));
    }
  } else {
    frames.insert_range(keyframes);
    const int interval_count = std::max(1, keyframe_count - 1);
    const int subdivision_count = (std::min(budget, kMinFrameCount) - 1) / interval_count;
    for (int index = 1; index < keyframe_count; ++index) {
      const int gap = keyframes[index] - keyframes[index - 1];
      for (int part = 1; part < subdivision_count; ++part) {
        frames.insert(keyframes[index - 1] + gap * part / subdivision_count);
      }
    }
  }
  return {frames.begin(), frames.end()};
}

std::vector<int> GetFramesNearKeyframes(std::span<const int> keyframes, int frame_count,
                                        double frames_per_second) {
  const int radius_frames =
      std::max(1, static_cast<int>(std::lround(kMaxPropagationS * frames_per_second)));
  std::set<int> nearby_frames;
  for (const int keyframe : keyframes) {
    for (int frame = std::max(1, keyframe - radius_frames);
         frame <= std::min(frame_count, keyframe + radius_frames); ++frame) {
      nearby_frames.insert(frame);
    }
  }
  return {nearby_frames.begin(), nearby_frames.end()};
}

}  // namespace vinea
