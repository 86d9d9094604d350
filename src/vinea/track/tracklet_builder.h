#pragma once

#include <deque>
#include <vector>

#include "vinea/core/spill_store.h"
#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"
#include "vinea/track/video_pass.h"

namespace vinea {

// Updates best observations. It converts `frame` to BGR at most once, and only if needed.
class ObservationRecorder {
 public:
  ObservationRecorder(const Frame& frame, const ThumbnailMaker& make_thumbnail)
      : frame_(frame), make_thumbnail_(make_thumbnail) {}

  // Replaces `best` if `detection` has a clearly higher quality.
  void Update(const Detection& detection, BestObservation& best);

 private:
  const Frame& frame_;
  const ThumbnailMaker& make_thumbnail_;
  cv::Mat bgr_;
};

// A tracklet that is still being propagated.
struct ActiveTracklet {
  Tracklet tracklet;
  BoxPropagator propagator;
  // A keyframe has passed since its last detection.
  bool is_missed = false;
};

// ByteTrack (Zhang et al. 2022), with Median Flow in place of the Kalman filter. It uses no later
// frame. The online tracker trims the public members to its window.
class TrackletBuilder {
 public:
  // For the flow frames, in order.
  void AddFrame(const AnalyzedFrame& frame, const TrackerOptions& options);
  // Moves every active tracklet to `finished`.
  void EndShot(const TrackerOptions& options);

  FlowFrames frames;
  std::vector<ActiveTracklet> active;
  std::vector<Tracklet> finished;

 private:
  // Removes from `detections` those that continue a tracklet.
  void MatchDetections(std::vector<Detection>& detections, double min_iou,
                       ObservationRecorder& recorder, const TrackerOptions& options);
  [[nodiscard]] ActiveTracklet StartTracklet(const Detection& detection) const;
  void FinalizeTracklet(Tracklet tracklet, const TrackerOptions& options);

  // Element i leads from the flow frame i steps ago to the one before it.
  std::deque<SparseFlow> reverse_flows_;
  int last_keyframe_index_ = 0;
  SpillStore thumbnail_store_;
};

}  // namespace vinea
