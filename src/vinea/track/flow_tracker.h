#pragma once

#include <utility>
#include <vector>

#include "vinea/sfm/loop_closure.h"
#include "vinea/track/tracker.h"
#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"

namespace vinea {

// What the pass over a video leaves for the association.
struct TrackingData {
  // Without bunches.
  TrackingResult result;
  FlowFrames frames;
  std::vector<Tracklet> tracklets;
  std::vector<LoopClosure> loop_closures;
};

// Decodes `video` once, for its tracklets, camera poses and loop closures. `on_frame`, if given, is
// called with every readable frame, on several threads at once.
[[nodiscard]] TrackingData CollectTrackingData(
    const Take& video, const Keyframes& keyframes, const TrackerOptions& options,
    const Context& context, const std::function<void(const Frame&)>& on_frame = {});

// Smooths and triangulates the tracklets, and returns pointers to them.
std::vector<const Tracklet*> RefineTracklets(TrackingData& data, const TrackerOptions& options);

// Clusters the tracklets into bunches, and decides which count. It reads no video, so copies of one
// TrackingData can be evaluated at several score thresholds.
[[nodiscard]] TrackingResult AssociateTracklets(TrackingData data, const TrackerOptions& options);

// The default tracker.
class FlowTracker final : public Tracker {
 public:
  explicit FlowTracker(TrackerOptions options) : options_(std::move(options)) {}

  [[nodiscard]] TrackingResult TrackVideo(const Take& video, const Keyframes& keyframes,
                                          const Context& context) const override {
    return AssociateTracklets(CollectTrackingData(video, keyframes, options_, context), options_);
  }

 private:
  TrackerOptions options_;
};

}  // namespace vinea
