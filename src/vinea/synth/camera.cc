#include "vinea/synth/camera.h"

#include <cmath>

namespace vinea {

void PinholeCamera::SetOrientation(float yaw_rad, float pitch_rad, float roll_rad) {
  forward = {std::sin(yaw_rad) * std::cos(pitch_rad), -std::sin(pitch_rad),
             std::cos(yaw_rad) * std::cos(pitch_rad)};
  const cv::Point3f level_right(std::cos(yaw_rad), 0, -std::sin(yaw_rad));
  right = level_right * std::cos(roll_rad) + forward.cross(level_right) * std::sin(roll_rad);
  down = forward.cross(right);
}

}  // namespace vinea
