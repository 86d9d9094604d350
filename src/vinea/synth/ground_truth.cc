#include "vinea/synth/ground_truth.h"

#include <map>

namespace vinea {

std::vector<Track> BuildGroundTruthTracks(std::span<const std::vector<Annotation>> frames,
                                          double frames_per_second) {
  constexpr double kMinVisibleS = 0.5;
  std::map<int64_t, std::vector<TrackBox>> observations;
  int frame = 0;
  for (const std::vector<Annotation>& bunches : frames) {
    const double time_s = frame++ / frames_per_second;
    for (const Annotation& bunch : bunches) {
      if (bunch.crowd || !bunch.track_id) continue;
      observations[*bunch.track_id].push_back({frame, time_s, bunch.box, 1});
    }
  }
  std::vector<Track> tracks;
  for (auto& [id, boxes] : observations) {
    if (static_cast<double>(boxes.size()) < kMinVisibleS * frames_per_second) continue;
    tracks.push_back({.id = static_cast<int>(id), .score = 1, .boxes = std::move(boxes)});
  }
  return tracks;
}

}  // namespace vinea
