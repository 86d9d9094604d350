#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "benchmarks/counting/sources.h"
#include "vinea/synth/camera.h"

namespace vinea::benchmark {

enum class SceneKind : uint8_t { kLayered, kRendered, kPan };
enum class CameraMotion : uint8_t { kSteady, kPause, kReturn, kCut, kShaky, kFast };

struct SequencePlan {
  // SCENE-TRELLIS-MOTION-INDEX, such as "layered-pergola-return-07".
  std::string name;
  int index = 0;
  uint64_t seed = 0;
  SceneKind scene = SceneKind::kLayered;
  CameraMotion motion = CameraMotion::kSteady;
  bool pergola = false;
  bool background_row = true;
  cv::Size size{640, 360};
  int frame_count = 90;
  double frames_per_second = 10;
  // The camera's maximum distance from the row, before shake.
  float distance_m = 1;
  // The camera's x coordinate stays between 0 and this value.
  float travel_m = 0;
  float bunches_per_m = 0;

  [[nodiscard]] float GetFocalPx() const { return 0.75F * static_cast<float>(size.width); }
  [[nodiscard]] float GetViewWidthM() const { return distance_m / 0.75F; }
};

// The splits have the same scene kinds and camera motions, and disjoint seeds.
[[nodiscard]] std::vector<SequencePlan> PlanSequences(Split split);

// One camera for each frame. The center line of the near row's fruit is the x axis.
[[nodiscard]] std::vector<PinholeCamera> SampleCameras(const SequencePlan& plan);

}  // namespace vinea::benchmark
