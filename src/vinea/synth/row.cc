#include "vinea/synth/row.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/synth/style.h"
#include "vinea/synth/vines.h"

namespace vinea {
namespace {

using synth::Point;
using synth::Rng;
using synth::Stream;
using synth::Stretch;

void CheckRange(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw InputError("A rendered row's {} is {}; it must be from {} to {}.", name, value, low, high);
}

void CheckOptions(const RowOptions& options) {
  CheckRange("bunches", options.bunches, 0, 5000);
  CheckRange("bunches_per_m", options.bunches_per_m, 0.5, 50);
  CheckRange("width", options.size.width, 16, 8192);
  CheckRange("height", options.size.height, 16, 8192);
  CheckRange("frames_per_second", options.frames_per_second, 1, 240);
  CheckRange("speed_m_per_s", options.speed_m_per_s, 0.01, 10);
  CheckRange("shake", options.shake, 0, 10);
  CheckRange("leaf_layers", options.leaf_layers.value_or(0), 0, 5);
  double earliest_s = 0;
  for (const Waypoint& point : options.path) {
    CheckRange("waypoint time_s", point.time_s, earliest_s, 86400);
    CheckRange("waypoint along_m", point.along_m, -10, 10000);
    CheckRange("waypoint distance_m", point.distance_m, 0.4, 5);
    CheckRange("waypoint raised_m", point.raised_m, -0.5, 0.5);
    earliest_s = point.time_s;
  }
}

Waypoint InterpolateWaypoint(const std::vector<Waypoint>& path, double time_s) {
  const auto next = std::ranges::upper_bound(path, time_s, {}, &Waypoint::time_s);
  if (next == path.begin()) return path.front();
  if (next == path.end()) return path.back();
  const Waypoint& previous = *std::prev(next);
  const double fraction = (time_s - previous.time_s) / (next->time_s - previous.time_s);
  return {time_s, std::lerp(previous.along_m, next->along_m, fraction),
          std::lerp(previous.distance_m, next->distance_m, fraction),
          std::lerp(previous.raised_m, next->raised_m, fraction)};
}

double ComputeRowLengthM(const RowOptions& options) {
  return std::max(1.0, options.bunches / options.bunches_per_m);
}

int ComputeBunchCount(Stretch stretch, double bunches_per_m) {
  return cvRound((stretch.to_m - stretch.from_m) * bunches_per_m);
}

// The part of the row at `z_m` that is inside the camera's view, limited to kMaxDistanceM.
Stretch ComputeVisibleStretch(const PinholeCamera& camera, float z_m, bool background) {
  constexpr float kMaxDistanceM = 6;
  constexpr float kMarginM = 0.45F;
  float low = kMaxDistanceM;
  float high = -kMaxDistanceM;
  for (const int column : {0, camera.size.width}) {
    for (const int row : {0, camera.size.height}) {
      const Point ray = camera.GetRay(column, row);
      const float x =
          camera.position_m.x + ray.x * (z_m - camera.position_m.z) / std::max(ray.z, 0.1F);
      low = std::min(low, std::max(x, -kMaxDistanceM));
      high = std::max(high, std::min(x, kMaxDistanceM));
    }
  }
  return {low - kMarginM, high + kMarginM, background};
}

// Points at the fruit near x = 0, from a distance at which a bunch spans from 20 pixels to the
// whole frame.
PinholeCamera SampleCamera(const synth::Style& style, cv::Size size, Rng& rng) {
  const auto side_px = static_cast<float>(std::sqrt(size.area()));
  const float bunch_fraction = rng.SampleBernoulli(0.6F) ? rng.SampleLogUniform(0.1F, 0.36F)
                                                         : rng.SampleLogUniform(0.035F, 0.9F);
  const float view_m = style.variety.bunch_length_m / bunch_fraction;
  const float distance_m = std::clamp(view_m * rng.SampleUniform(0.8F, 1.6F), 0.55F, 3.5F);
  const synth::Trellis& trellis = style.trellis;
  const Point target(
      0, rng.SampleTriangular(0.3F * std::min(view_m, 1.5F)) - trellis.fruit_height_m, 0);
  // The maximum pitch that keeps the camera 0.4 m above the ground.
  const float max_pitch = std::asin(std::clamp((-target.y - 0.4F) / distance_m, 0.0F, 1.0F));
  const float pitch =
      trellis.pergola ? rng.SampleUniform(0.05F, 0.7F) : rng.SampleTriangular(0.5F) - 0.05F;
  const float yaw = rng.SampleTriangular(rng.SampleBernoulli(0.25F) ? 0.9F : 0.35F);

  PinholeCamera camera{.size = size, .focal_px = side_px * distance_m / view_m};
  camera.SetOrientation(yaw, std::min(pitch, max_pitch), rng.SampleTriangular(0.18F));
  camera.position_m = target - camera.forward * distance_m;
  return camera;
}

// Moves the camera towards the bunch nearest x = 0, since a random close-up shows mostly leaves.
void MoveTowardsFruit(const synth::Scene& scene, Rng& rng, PinholeCamera& camera) {
  const auto nearest = std::ranges::min_element(
      scene.bunches, {}, [](const synth::Bunch& bunch) { return std::abs(bunch.center.x); });
  if (nearest == scene.bunches.end()) return;
  const Point offset = nearest->center - camera.position_m;
  const Point lateral_offset = offset - camera.forward * offset.dot(camera.forward);
  camera.position_m += Point(lateral_offset.x, lateral_offset.y, 0) * rng.SampleUniform(0.3F, 1);
}

}  // namespace

RowOptions AddRoundTripPath(RowOptions options) {
  Rng rng(Stream::kCameraPaths, options.seed);
  const double length_m = ComputeRowLengthM(options);
  const double near_m = options.pergola ? 1.25 : 1;
  Waypoint waypoint{.distance_m = near_m + rng.SampleUniform(0, 0.1F)};
  double return_distance_m = waypoint.distance_m * rng.SampleUniform(1.2F, 1.45F);
  if (rng.SampleBernoulli(0.5F)) std::swap(waypoint.distance_m, return_distance_m);
  options.path = {waypoint};
  const auto add_waypoint = [&](double time_s) {
    waypoint.time_s += time_s;
    options.path.push_back(waypoint);
  };
  const auto walk_to = [&](double along_m, double speed_factor) {
    add_waypoint(std::abs(along_m - std::exchange(waypoint.along_m, along_m)) /
                 (speed_factor * options.speed_m_per_s));
  };

  walk_to(length_m * rng.SampleUniform(0.35F, 0.7F), 1);
  add_waypoint(rng.SampleUniform(0.5F, 1.5F));
  walk_to(waypoint.along_m - rng.SampleUniform(0.1F, 0.5F), 0.8);
  walk_to(length_m, 1);
  add_waypoint(rng.SampleUniform(0.5F, 1.5F));
  waypoint.distance_m = return_distance_m;
  waypoint.raised_m = rng.SampleUniform(0.08F, 0.2F) * (rng.SampleBernoulli(0.5F) ? 1.0F : -1.0F);
  add_waypoint(1);
  walk_to(0, rng.SampleBernoulli(0.5F) ? rng.SampleUniform(0.75F, 0.9F)
                                       : rng.SampleUniform(1.15F, 1.5F));
  return options;
}

struct RenderedRow::World {
  synth::Style style;
  synth::Scene scene;
};

RenderedRow::RenderedRow(RowOptions options) : options_(std::move(options)) {
  CheckOptions(options_);
  if (options_.path.empty()) {
    options_.path = {{0, 0}, {GetLengthM() / options_.speed_m_per_s, GetLengthM()}};
  }
  Rng rng(Stream::kRows, options_.seed);
  World world{.style = synth::SampleTypicalStyle(options_.pergola, rng)};
  if (options_.style_seed) {
    Rng style_rng(Stream::kRows, *options_.style_seed);
    world.style = synth::SampleTypicalStyle(options_.pergola, style_rng);
  }
  if (options_.leaf_layers) {
    world.style.foliage.cover_layers = static_cast<float>(*options_.leaf_layers);
  }
  const auto length_m = static_cast<float>(GetLengthM());
  AddBunches(world.style, {0, length_m}, options_.bunches, rng, world.scene);
  AddVines(world.style, {-2, length_m + 2}, rng, world.scene);
  const Stretch background{-4, length_m + 4, true};
  AddVines(world.style, background, rng, world.scene);
  if (options_.background_row) {
    AddBunches(world.style, background, ComputeBunchCount(background, options_.bunches_per_m), rng,
               world.scene);
  }
  world_ = std::make_shared<const World>(std::move(world));
}

int RenderedRow::GetFrameCount() const {
  return 1 + cvRound(options_.path.back().time_s * options_.frames_per_second);
}

double RenderedRow::GetLengthM() const { return ComputeRowLengthM(options_); }

std::vector<cv::Point3f> RenderedRow::GetBunchPositionsM() const {
  std::vector<cv::Point3f> positions;
  for (const synth::Bunch& bunch : world_->scene.bunches) {
    if (!bunch.background) positions.push_back(bunch.center);
  }
  return positions;
}

double RenderedRow::GetTimeS(int frame) const { return (frame - 1) / options_.frames_per_second; }

PinholeCamera RenderedRow::Camera(int frame) const {
  const double time_s = GetTimeS(frame);
  Rng rng(Stream::kCameraShake, options_.seed);
  // A slow sway plus the gait's oscillation, with the same frequencies and phases in every frame.
  const auto compute_shake = [&](double amplitude) {
    const auto compute_wave = [&](float low_hz, float high_hz) {
      const double cycles = time_s * rng.SampleUniform(low_hz, high_hz);
      return std::sin(synth::kTwoPi * (cycles + rng.SampleUniform(0, 1)));
    };
    const double sway = compute_wave(0.15F, 0.4F);
    return static_cast<float>(options_.shake * amplitude * (sway + 0.3 * compute_wave(1.4F, 2.2F)));
  };
  const Waypoint waypoint = InterpolateWaypoint(options_.path, time_s);
  const Point translation_m{compute_shake(0.006), compute_shake(0.012), compute_shake(0.015)};
  const Point rotation_rad{compute_shake(0.012), compute_shake(0.008), compute_shake(0.01)};
  const float above_fruit_m = options_.pergola ? -0.3F : 0.12F;
  const float pitch_rad = options_.pergola ? 0.2F : -0.07F;
  PinholeCamera camera{
      .size = options_.size,
      .focal_px = 0.75F * static_cast<float>(std::max(options_.size.width, options_.size.height)),
      .position_m = translation_m + Point(static_cast<float>(waypoint.along_m),
                                          -world_->style.trellis.fruit_height_m - above_fruit_m -
                                              static_cast<float>(waypoint.raised_m),
                                          static_cast<float>(-waypoint.distance_m))};
  camera.SetOrientation(rotation_rad.x, rotation_rad.y + pitch_rad, rotation_rad.z);
  return camera;
}

RenderedView RenderedRow::Render(int frame) const {
  return RenderImage(world_->scene, world_->style, Camera(frame));
}

RenderedView RenderRandomView(uint64_t seed, cv::Size size) {
  Rng rng(Stream::kTrainingImages, seed);
  const synth::Style style = synth::SampleUnconstrainedStyle(rng);
  PinholeCamera camera = SampleCamera(style, size, rng);
  const double bunches_per_m = style.trellis.bunches_per_m;
  synth::Scene scene;
  const Stretch near = ComputeVisibleStretch(camera, 0, false);
  AddBunches(style, near, ComputeBunchCount(near, bunches_per_m), rng, scene);
  MoveTowardsFruit(scene, rng, camera);
  AddVines(style, ComputeVisibleStretch(camera, 0, false), rng, scene);
  if (rng.SampleBernoulli(0.7F)) {
    const Stretch background = ComputeVisibleStretch(camera, style.trellis.row_spacing_m, true);
    AddVines(style, background, rng, scene);
    // From far away the two rows' bunches have similar sizes, and are indistinguishable in one
    // image.
    if (-camera.position_m.z < 0.6F * style.trellis.row_spacing_m && rng.SampleBernoulli(0.5F)) {
      AddBunches(style, background, ComputeBunchCount(background, bunches_per_m / 2), rng, scene);
    }
  }
  return RenderImage(scene, style, camera);
}

}  // namespace vinea
