#include "vinea/sfm/correspondences.h"

namespace vinea {

std::vector<Observations> ExtractCorrespondences(const Reconstruction& reconstruction) {
  std::vector<Observations> frames(reconstruction.posed_frames.size());
  int id = 0;
  const auto add = [&](const std::vector<PointObservation>& observations) {
    for (const auto& [frame, pixel] : observations) frames.at(frame - 1).push_back({id, pixel});
    ++id;
  };
  for (const ScenePoint& point : reconstruction.points) add(point.observations);
  for (const std::vector<PointObservation>& track : reconstruction.tracks_2d) add(track);
  return frames;
}

}  // namespace vinea
