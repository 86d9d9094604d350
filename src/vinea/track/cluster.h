#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vinea/sfm/loop_closure.h"
#include "vinea/track/tracker_options.h"
#include "vinea/track/tracklet.h"

namespace vinea {

// There is no bias, so a bunch that could be seen only once counts from the score threshold.
enum ExistenceFeature : uint8_t {
  // The logarithm of the detections' score over the score threshold.
  kLogScore,
  // The logarithm of the number of distinct viewpoints with a detection.
  kLogHitCount,
  // The logarithm of their fraction of all its distinct viewpoints.
  kLogHitRate,
};
using ExistenceFeatures = decltype(TrackerWeights::existence);

// Relative to the median depth and side of the near row's bunches. All are 0 without poses.
enum RowFeature : uint8_t {
  kRowBias,
  // The square of the distance behind the row, in bunch sides; 0 for a nearer bunch.
  kSquaredDepthGap,
  // The square of the logarithm of its side over the median; 0 for a larger bunch, and for one that
  // the frame always truncates.
  kSquaredSizeDeficit,
  // 1 without a landmark. Its size is then measured at the row's depth.
  kUnknownDepth,
};
using RowFeatures = decltype(TrackerWeights::row);

// The tracklets of one hypothetical bunch.
struct Cluster {
  struct State {
    int index = 0;
    const TrackletState* state = nullptr;
  };

  // Indices of tracklets, in ascending order.
  std::vector<int> members;
  // In ascending order of index. Each is that of the member with the nearest detection.
  std::vector<State> states;
  // The most certain one of the first pass.
  std::optional<BunchLandmark> landmark;
  // The middle detection of the member that gave `landmark`, or else of the first member.
  int anchor_index = 0;
  double mean_score = 0;
  ExistenceFeatures existence_features;
  RowFeatures row_features;
  double existence_probability = 1;
  // Of being in the near row, given that it exists.
  double row_probability = 1;

  [[nodiscard]] double GetProbability() const { return existence_probability * row_probability; }
};

// Whether the detector could have seen the bunch, which is at `box`, in that frame.
[[nodiscard]] bool IsView(const TrackletState& state, const Box& box, const FlowFrame& frame,
                          const TrackerOptions& options);
[[nodiscard]] inline bool IsView(const Cluster::State& entry, const FlowFrames& frames,
                                 const TrackerOptions& options) {
  return IsView(*entry.state, entry.state->smoothed_box, frames[entry.index], options);
}

// Clusters smoothed and triangulated tracklets by their association graph, and gives each cluster
// its probabilities. The clusters point into `tracklets`.
[[nodiscard]] std::vector<Cluster> ClusterTracklets(std::span<const Tracklet* const> tracklets,
                                                    const FlowFrames& frames,
                                                    std::span<const LoopClosure> loop_closures,
                                                    const TrackerOptions& options);

}  // namespace vinea
