#include "vinea/sfm/reconstruction.h"

#include <opencv2/core.hpp>

namespace vinea {

double ComputeMeanReprojectionErrorPx(const Reconstruction& reconstruction,
                                      const ScenePoint& point) {
  double sum = 0;
  for (const auto& [frame, pixel] : point.observations) {
    const PosedFrame& posed_frame = *reconstruction.FindPosedFrame(frame);
    sum += cv::norm(posed_frame.camera.Project(posed_frame.pose.TransformToCamera(point.position)) -
                    cv::Point2d(pixel));
  }
  return sum / static_cast<double>(point.observations.size());
}

double ComputeMeanReprojectionErrorPx(const Reconstruction& reconstruction) {
  double sum = 0;
  double count = 0;
  for (const ScenePoint& point : reconstruction.points) {
    const auto observation_count = static_cast<double>(point.observations.size());
    sum += observation_count * ComputeMeanReprojectionErrorPx(reconstruction, point);
    count += observation_count;
  }
  return count > 0 ? sum / count : 0;
}

}  // namespace vinea
