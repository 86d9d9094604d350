#include "benchmarks/counting/sequence_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "vinea/synth/rng.h"

namespace vinea::benchmark {
namespace {

using synth::Rng;
using synth::Stream;

constexpr auto kSceneNames = std::to_array<std::string_view>({"layered", "rendered", "pan"});
constexpr auto kMotionNames =
    std::to_array<std::string_view>({"steady", "pause", "return", "cut", "shaky", "fast"});

// All values are fractions: of the duration, of `travel_m` and of `distance_m`.
struct PathPoint {
  float time = 0;
  float travel = 0;
  float distance = 1;
};

std::vector<PathPoint> SamplePath(CameraMotion motion, Rng& rng) {
  const float time = rng.SampleUniform(0.3F, 0.5F);
  const float travel = time + rng.SampleTriangular(0.12F);
  const float distance = rng.SampleUniform(0.8F, 0.95F);
  switch (motion) {
    case CameraMotion::kPause:
      return {{0, 0},
              {rng.SampleUniform(0, 0.1F), 0},
              {time, travel},
              {time + 0.22F, travel},
              {rng.SampleUniform(0.92F, 1), 1},
              {1, 1}};
    case CameraMotion::kReturn:
      if (rng.SampleBernoulli(0.6F))
        return {{0, 0}, {0.5F, 1}, {0.56F, 1, distance}, {1, rng.SampleUniform(0, 0.4F), distance}};
      return {{0, 0}, {0.4F, 0.75F}, {0.65F, 0.35F, distance}, {1, 1, distance}};
    case CameraMotion::kCut:
      // The views on both sides of the cut overlap, so some bunches appear in both.
      return {
          {0, 0},
          {time, travel},
          {time,
           travel + rng.SampleUniform(0.12F, 0.28F) * (rng.SampleBernoulli(0.7F) ? 1.0F : -1.0F),
           distance},
          {1, 1, distance}};
    default:
      return {{0, 0}, {time, travel, distance}, {1, 1, rng.SampleUniform(0.85F, 1)}};
  }
}

PathPoint InterpolatePath(const std::vector<PathPoint>& path, float time) {
  const auto next = std::ranges::upper_bound(path, time, {}, &PathPoint::time);
  if (next == path.end()) return path.back();
  const PathPoint& previous = *std::prev(next);
  const float fraction = (time - previous.time) / (next->time - previous.time);
  return {time, std::lerp(previous.travel, next->travel, fraction),
          std::lerp(previous.distance, next->distance, fraction)};
}

// In view widths.
float SampleTravel(CameraMotion motion, Rng& rng) {
  if (motion == CameraMotion::kFast) return rng.SampleUniform(3, 4.2F);
  if (motion == CameraMotion::kReturn || motion == CameraMotion::kPause)
    return rng.SampleUniform(1.3F, 2);
  return rng.SampleUniform(motion == CameraMotion::kCut ? 1.8F : 1, 2.6F);
}

}  // namespace

std::vector<SequencePlan> PlanSequences(Split split) {
  std::vector<SequencePlan> plans;
  for (int index = 0; index < 36; ++index) {
    SequencePlan plan{
        .index = index,
        .seed = static_cast<uint64_t>((split == Split::kTest ? 20'000 : 10'000) + index)};
    Rng rng(Stream::kCameraPaths, plan.seed);
    plan.scene = index < 24   ? SceneKind::kLayered
                 : index < 32 ? SceneKind::kRendered
                              : SceneKind::kPan;
    plan.motion = static_cast<CameraMotion>(index % 6);
    plan.pergola = plan.scene != SceneKind::kPan && index % 5 % 2 == 1;
    plan.background_row = index % 7 != 0;
    plan.frame_count =
        plan.motion == CameraMotion::kReturn || plan.motion == CameraMotion::kPause ? 100 : 80;
    plan.frames_per_second = rng.SampleBernoulli(0.5F) ? 10 : 15;
    plan.distance_m = plan.pergola ? rng.SampleUniform(1.2F, 1.5F) : rng.SampleUniform(1, 1.45F);
    const float travel_widths = SampleTravel(plan.motion, rng);
    plan.travel_m = travel_widths * plan.GetViewWidthM();
    const float bunch_count =
        std::clamp(rng.SampleUniform(7, 12) * (travel_widths + 1), 20.0F, 42.0F);
    plan.bunches_per_m = bunch_count / (plan.travel_m + plan.GetViewWidthM());
    plan.name = fmt::format("{}-{}-{}-{:02}", kSceneNames.at(std::to_underlying(plan.scene)),
                            plan.pergola ? "pergola" : "trellis",
                            kMotionNames.at(std::to_underlying(plan.motion)), index);
    plans.push_back(plan);
  }
  return plans;
}

std::vector<PinholeCamera> SampleCameras(const SequencePlan& plan) {
  Rng rng(Stream::kCameraShake, plan.seed);
  const std::vector<PathPoint> path = SamplePath(plan.motion, rng);
  const bool leftwards = rng.SampleBernoulli(0.5F);
  // A pan has no pixels outside its images, so it is filmed head-on.
  const bool is_pan = plan.scene == SceneKind::kPan;
  const float yaw_rad = is_pan ? 0 : rng.SampleTriangular(0.25F);
  const float pitch_rad =
      is_pan ? 0 : (plan.pergola ? 0.15F : -0.07F) + rng.SampleTriangular(0.05F);
  const float shake = (plan.motion == CameraMotion::kShaky ? 3 : rng.SampleUniform(0.6F, 1.6F)) *
                      (is_pan ? 0.5F : 1);

  std::vector<PinholeCamera> cameras;
  for (int frame = 0; frame < plan.frame_count; ++frame) {
    const auto time_s = static_cast<float>(frame / plan.frames_per_second);
    // Each frame draws the same frequencies and phases: of the sway, the gait and the hand's
    // tremor.
    Rng wave_rng = rng;
    const auto compute_wave = [&](float min_hz, float max_hz) {
      const float cycles = time_s * wave_rng.SampleUniform(min_hz, max_hz);
      return std::sin(synth::kTwoPi * (cycles + wave_rng.SampleUniform(0, 1)));
    };
    const auto compute_shake = [&](float amplitude) {
      const float sway = compute_wave(0.15F, 0.4F);
      const float gait = compute_wave(1.4F, 2.2F);
      return shake * amplitude * (sway + 0.4F * gait + 0.12F * compute_wave(3, 7));
    };
    const cv::Point3f offset_m{compute_shake(0.008F), compute_shake(0.012F), compute_shake(0.015F)};
    const cv::Point3f rotation_rad{compute_shake(0.015F), compute_shake(0.01F),
                                   compute_shake(0.012F)};
    const PathPoint point =
        InterpolatePath(path, static_cast<float>(frame) / static_cast<float>(plan.frame_count - 1));
    PinholeCamera camera{
        .size = plan.size,
        .focal_px = plan.GetFocalPx(),
        .position_m =
            offset_m + cv::Point3f(plan.travel_m * (leftwards ? 1 - point.travel : point.travel),
                                   plan.distance_m * std::tan(pitch_rad),
                                   -plan.distance_m * point.distance)};
    camera.SetOrientation(yaw_rad + rotation_rad.x, pitch_rad + rotation_rad.y, rotation_rad.z);
    cameras.push_back(camera);
  }
  return cameras;
}

}  // namespace vinea::benchmark
