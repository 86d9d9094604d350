#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "vinea/flow/box_propagator.h"
#include "vinea/sfm/reconstruction.h"
#include "vinea/track/tracker.h"

namespace vinea {

// A frame on which flow was computed. Tracklets have states only on these.
struct FlowFrame {
  int number = 0;
  cv::Size size;
  double travel = 0;
  bool is_keyframe = false;
  std::optional<PosedFrame> camera;
};

// Indices count from the video's first flow frame, even when online mode has dropped that.
struct FlowFrames {
  int first_index = 0;
  std::deque<FlowFrame> frames;

  [[nodiscard]] int GetEndIndex() const { return first_index + static_cast<int>(frames.size()); }
  [[nodiscard]] const FlowFrame& operator[](int index) const { return frames[index - first_index]; }
  [[nodiscard]] double GetTravelBetween(int a, int b) const {
    return std::abs((*this)[a].travel - (*this)[b].travel);
  }
};

// An hour of video has millions of these, hence the floats.
struct TrackletState {
  // From the previous flow frame.
  Similarity motion;
  // The detection if there is one, and otherwise the propagated box.
  cv::Rect2f box;
  // Set by SmoothTracklet(). Not clipped to the frame.
  cv::Rect2f smoothed_box;
  float score = 0;
  bool is_detected = false;
  // The box's own points were tracked into this frame, so it is not occluded.
  bool is_visible = false;
};

// Detections that flow links without a long gap, extrapolated at both ends.
struct Tracklet {
  int category = 0;
  int first_index = 0;
  std::vector<TrackletState> states;
  // The indices that have a detection, in ascending order. Never empty.
  std::vector<int> hits;
  BestObservation best_observation;
  std::optional<BunchLandmark> landmark;
  // Online only: the id of the counted bunch that it belongs to, or 0.
  int bunch_id = 0;

  [[nodiscard]] int GetEndIndex() const { return first_index + static_cast<int>(states.size()); }
  [[nodiscard]] bool Contains(int index) const {
    return first_index <= index && index < GetEndIndex();
  }
  [[nodiscard]] const TrackletState& operator[](int index) const {
    return states[index - first_index];
  }
  [[nodiscard]] int FindNearestHit(int index) const {
    const auto next = std::ranges::lower_bound(hits, index);
    if (next == hits.end()) return hits.back();
    return next == hits.begin() || *next - index < index - next[-1] ? *next : next[-1];
  }
};

// At most `max_count` of `items`, evenly spaced. It bounds the cost of a bunch that stays in view.
template <typename Item>
[[nodiscard]] std::vector<Item> SubsampleEvenly(const std::vector<Item>& items, size_t max_count) {
  if (items.size() <= max_count) return items;
  std::vector<Item> samples(max_count);
  for (size_t i = 0; i < max_count; ++i) {
    samples[i] = items[i * (items.size() - 1) / (max_count - 1)];
  }
  return samples;
}

}  // namespace vinea
