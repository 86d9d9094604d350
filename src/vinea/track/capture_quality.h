#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/flow/sparse_flow.h"
#include "vinea/track/tracker.h"

namespace vinea {

// The intervals in which a video has one fault. Brief ones are ignored.
class FaultIntervals {
 public:
  // In order of time.
  void Add(double time_s, bool is_faulty);
  // Such as "From 2.0 s to 5.5 s"; nullopt if no interval is long enough.
  [[nodiscard]] std::optional<std::string> FormatIntervals() const;

 private:
  struct Interval {
    double from_s = 0;
    double to_s = 0;
    int fault_count = 0;
    // From its first fault to its last.
    int sample_count = 0;
  };
  std::vector<Interval> intervals_;
  int good_sample_count_ = 0;
};

// Detects video that is too fast, blurred or too dark. It samples a few frames a second.
class CaptureQualityMonitor {
 public:
  // For each flow frame, before its AddImage(). `flow` is from the previous one.
  void AddFlow(double time_s, const SparseFlow& flow, cv::Size frame_size);
  // For every frame, in order.
  void AddImage(double time_s, const Pyramid& pyramid);
  // At most one sentence for each fault, with its times.
  [[nodiscard]] std::vector<std::string> FormatWarnings() const;

 private:
  double last_flow_time_s_ = 0;
  double next_sample_time_s_ = 0;
  // Since the last sample: its time, the scene's travel in frame widths or heights, and the
  // duration over which that travel could be measured.
  double sample_time_s_ = 0;
  double travel_ = 0;
  double travel_duration_s_ = 0;
  FaultIntervals fast_;
  FaultIntervals blurred_;
  FaultIntervals dark_;
};

// A sentence with the times at which even the largest of the counted bunches are small.
[[nodiscard]] std::optional<std::string> GetDistanceWarning(std::span<const Track> tracks,
                                                            std::span<const FrameRecord> frames);

// Warns if the whole video has no counted bunch that is large enough to be detected reliably.
// GetDistanceWarning() needs several in view, and so misses fruit that is too small to be found.
[[nodiscard]] std::optional<std::string> GetSmallFruitWarning(std::span<const Track> tracks,
                                                              std::span<const FrameRecord> frames);

// Warns of the times at which bunches were counted that have no camera pose in any of their frames,
// and so may hang in a background row.
[[nodiscard]] std::optional<std::string> GetMissingPoseWarning(
    std::span<const TrackedBunch> bunches);

}  // namespace vinea
