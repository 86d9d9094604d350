#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "benchmarks/counting/compositor.h"
#include "benchmarks/counting/scenes.h"
#include "vinea/synth/rng.h"

namespace vinea::benchmark {
namespace {

using synth::kTwoPi;

struct Interval {
  float min = 0;
  float max = 0;
};

cv::Vec3d ComputeMeanColor(const cv::Mat4b& bgra) {
  cv::Mat mask;
  cv::extractChannel(bgra, mask, 3);
  const cv::Scalar mean = cv::mean(bgra, mask);
  return {mean[0] + 1, mean[1] + 1, mean[2] + 1};
}

// The `count` bunches nearest in color to `color`, so that a row appears to be of one variety.
std::vector<cv::Mat4b> SelectSimilarBunches(const std::vector<cv::Mat4b>& bunches,
                                            const cv::Vec3d& color, size_t count) {
  std::vector<std::pair<double, size_t>> distances;
  distances.reserve(bunches.size());
  for (size_t i = 0; i < bunches.size(); ++i) {
    distances.emplace_back(
        cv::norm(cv::normalize(ComputeMeanColor(bunches[i])) - cv::normalize(color)), i);
  }
  std::ranges::sort(distances);
  std::vector<cv::Mat4b> selected;
  for (size_t i = 0; i < std::min(count, bunches.size()); ++i)
    selected.push_back(bunches[distances[i].second]);
  return selected;
}

class LayeredSceneBuilder {
 public:
  LayeredSceneBuilder(const SequencePlan& plan, const Sources& sources)
      : plan_(plan),
        sources_(sources),
        rng_(synth::Stream::kRows, plan.seed),
        foliage_(rng_.SampleElement(sources.foliage)),
        bunch_color_(ComputeMeanColor(rng_.SampleElement(sources.bunches))),
        bunch_side_m_(plan.pergola ? rng_.SampleUniform(0.17F, 0.23F)
                                   : rng_.SampleUniform(0.12F, 0.16F)) {
    // The exposure of the source image is replaced by one that suits the foliage.
    bunch_color_ *= rng_.SampleUniform(130, 210) / cv::norm(bunch_color_);
  }

  std::vector<Sprite> BuildSprites() && {
    const float row_spacing_m = rng_.SampleUniform(1.4F, 2.3F);
    AddBackdrop(2 * row_spacing_m + 1);
    AddRow(0, /*has_bunches=*/true);
    AddRow(row_spacing_m, plan_.background_row);
    std::ranges::stable_sort(sprites_, {}, [](const Sprite& sprite) { return sprite.center_m.z; });
    return std::move(sprites_);
  }

 private:
  float SampleInterval(Interval interval) { return rng_.SampleUniform(interval.min, interval.max); }

  // The x coordinates at depth `z_m` that a camera can see.
  [[nodiscard]] Interval ComputeVisibleXM(float z_m) const {
    const float margin_m = 1.3F * (plan_.distance_m + z_m);
    return {-margin_m, plan_.travel_m + margin_m};
  }

  // Resamples the texture to about its size on screen, so that warping does not alias.
  void AddSprite(Sprite sprite, const cv::Vec3d& gain) {
    const float px_per_m = 1.1F * plan_.GetFocalPx() / (plan_.distance_m + sprite.center_m.z);
    const cv::Size size = cv::Size(sprite.size_m * px_per_m) + cv::Size(1, 1);
    cv::Mat4b bgra;
    cv::resize(sprite.bgra, bgra, size, 0, 0,
               size.width < sprite.bgra.cols ? cv::INTER_AREA : cv::INTER_CUBIC);
    if (rng_.SampleBernoulli(0.5F)) cv::flip(bgra, bgra, 1);
    cv::multiply(bgra, cv::Scalar(gain[0], gain[1], gain[2], 1), bgra);
    sprite.bgra = bgra;
    sprites_.push_back(sprite);
  }

  // A patch cut to a serrated outline with five lobes.
  cv::Mat4b CutLeafOutline(const cv::Mat3b& patch) {
    constexpr int kVertexCount = 70;
    const float lobe_depth = rng_.SampleUniform(0.1F, 0.25F);
    const float radius = static_cast<float>(patch.cols) / 2;
    std::vector<cv::Point> outline;
    for (int i = 0; i < kVertexCount; ++i) {
      const float angle = kTwoPi * static_cast<float>(i) / kVertexCount;
      const float length = radius * (0.98F - lobe_depth * std::abs(std::sin(2.5F * angle)) -
                                     rng_.SampleUniform(0, 0.09F));
      outline.emplace_back(
          cv::Point2f(radius + length * std::cos(angle), radius + length * std::sin(angle)));
    }
    cv::Mat1b alpha(patch.size(), 0);
    cv::fillPoly(alpha, std::vector<std::vector<cv::Point>>{outline}, 255, cv::LINE_AA);
    cv::Mat4b bgra;
    cv::merge(std::vector<cv::Mat>{patch, alpha}, bgra);
    return bgra;
  }

  // `layer_count` is the mean number of patches on a line of sight through the volume.
  void ScatterPatches(const std::vector<cv::Mat3b>& patches, Interval y_m, Interval z_m,
                      float side_m, float layer_count, float brightness, float sway_m) {
    const Interval x_m = ComputeVisibleXM(z_m.max);
    const int count = rng_.SampleCount(layer_count * (x_m.max - x_m.min) * (y_m.max - y_m.min) /
                                       (0.5F * side_m * side_m));
    for (int i = 0; i < count; ++i) {
      const float width_m = side_m * rng_.SampleUniform(0.75F, 1.25F);
      const cv::Vec3d gain = cv::Vec3d::all(brightness * rng_.SampleUniform(0.8F, 1.15F));
      AddSprite({.bgra = CutLeafOutline(rng_.SampleElement(patches)),
                 .center_m = {SampleInterval(x_m), SampleInterval(y_m), SampleInterval(z_m)},
                 .size_m = {width_m, width_m * rng_.SampleUniform(0.8F, 1.1F)},
                 .roll_rad = rng_.SampleTriangular(0.8F),
                 .sway_m = sway_m},
                gain);
    }
  }

  // A cordon, trunk or post: a ground patch stretched along the bar, which resembles bark.
  void AddBar(cv::Point3f center_m, cv::Size2f size_m, float brightness) {
    Sprite sprite{.center_m = center_m, .size_m = size_m, .roll_rad = rng_.SampleTriangular(0.12F)};
    cv::cvtColor(rng_.SampleElement(sources_.ground), sprite.bgra, cv::COLOR_BGR2BGRA);
    AddSprite(sprite, cv::Vec3d::all(brightness));
  }

  void AddBackdrop(float z_m) {
    // The patches are of one soil, so that their outlines do not stand out.
    constexpr int kGroundPatchCount = 6;
    std::vector<cv::Mat3b> ground(kGroundPatchCount);
    const auto first =
        static_cast<size_t>(rng_.SampleIndex(static_cast<int>(sources_.ground.size())));
    for (size_t i = 0; i < ground.size(); ++i) {
      const cv::Mat3b& patch = sources_.ground[(first + i) % sources_.ground.size()];
      cv::add(patch * 0.6, cv::mean(sources_.ground[first]) - cv::mean(patch) * 0.6, ground[i]);
    }
    ScatterPatches(ground, {0.9F, 5}, {z_m - 1, z_m}, 1.5F, 5, 0.85F, 0);
    ScatterPatches(foliage_, {-2.5F, 0.9F}, {z_m - 1, z_m}, 1, plan_.pergola ? 2 : 3.5F, 0.9F, 0);
  }

  void AddRow(float z_m, bool has_bunches) {
    const bool is_near = z_m == 0;
    const float depth_m = plan_.pergola ? 0.45F : 0.16F;
    const float sway_m = rng_.SampleUniform(0, 0.006F);
    const float canopy_bottom_m = plan_.pergola ? -0.22F : -0.2F;
    ScatterPatches(foliage_, {is_near ? -1 : -1.3F, canopy_bottom_m},
                   {z_m - depth_m, z_m + 2 * depth_m}, is_near ? 0.26F : 0.4F, 3, 1, sway_m);
    // Behind the fruit, and then in front of it.
    ScatterPatches(foliage_, {canopy_bottom_m, plan_.pergola ? 0.1F : 0.22F},
                   {z_m + depth_m, z_m + depth_m + 0.25F}, 0.26F, rng_.SampleUniform(0.2F, 1.1F),
                   0.8F, sway_m);
    ScatterPatches(foliage_, {canopy_bottom_m, 0.25F}, {z_m - depth_m - 0.15F, z_m}, 0.14F,
                   is_near ? rng_.SampleUniform(0.15F, 0.45F) : 0.1F, 1.05F, sway_m);

    const Interval x_m = ComputeVisibleXM(z_m);
    const int vine_count = cvCeil(x_m.max - x_m.min);
    for (int vine = 0; vine < vine_count; ++vine) {
      const float vine_x_m = x_m.min + static_cast<float>(vine) + rng_.SampleTriangular(0.15F);
      AddBar({vine_x_m, 0.22F, z_m + 0.05F}, {1.25F, 0.035F}, 0.4F);
      AddBar({vine_x_m, 0.72F, z_m + 0.05F}, {0.05F, 1}, 0.4F);
      if (rng_.SampleBernoulli(0.15F))
        AddBar({vine_x_m + 0.4F, 0, z_m - depth_m - 0.1F}, {0.08F, 2}, 0.9F);
    }
    if (has_bunches) AddBunches(z_m, depth_m);
  }

  void AddBunches(float z_m, float depth_m) {
    constexpr float kTouchingProbability = 0.35F;
    const Interval x_m = ComputeVisibleXM(z_m);
    const int count = cvRound(plan_.bunches_per_m * (x_m.max - x_m.min));
    std::vector<cv::Mat4b> textures;
    std::vector<cv::Point3f> centers_m;
    for (int attempt = 0; std::ssize(centers_m) < count && attempt < 100 * count; ++attempt) {
      cv::Point3f center_m{SampleInterval(x_m), rng_.SampleTriangular(0.22F),
                           z_m + rng_.SampleTriangular(depth_m)};
      if (!centers_m.empty() && rng_.SampleBernoulli(kTouchingProbability)) {
        center_m = centers_m.back() + cv::Point3f{bunch_side_m_ * rng_.SampleUniform(0.55F, 0.8F),
                                                  rng_.SampleTriangular(0.08F),
                                                  rng_.SampleTriangular(0.06F)};
      }
      // Two bunches cannot occupy the same volume.
      if (std::ranges::any_of(centers_m, [&](cv::Point3f other_m) {
            return cv::norm(other_m - center_m) < 0.55 * bunch_side_m_ ||
                   std::hypot(other_m.x - center_m.x, other_m.y - center_m.y) <
                       0.4F * bunch_side_m_;
          }))
        continue;
      centers_m.push_back(center_m);
    }
    for (const cv::Point3f center_m : centers_m) {
      // Sampled without replacement.
      if (textures.empty()) textures = SelectSimilarBunches(sources_.bunches, bunch_color_, 40);
      std::swap(textures[static_cast<size_t>(rng_.SampleIndex(static_cast<int>(textures.size())))],
                textures.back());
      const cv::Mat4b texture = textures.back();
      textures.pop_back();
      const cv::Vec3d color = ComputeMeanColor(texture);
      const double brightness = rng_.SampleUniform(0.7F, 1.15F);
      cv::Vec3d gain;
      for (int channel = 0; channel < 3; ++channel)
        gain[channel] = brightness * std::pow(bunch_color_[channel] / color[channel], 0.7);
      const float m_per_px = bunch_side_m_ * rng_.SampleLogUniform(0.72F, 1.25F) /
                             std::sqrt(static_cast<float>(texture.total()));
      AddSprite({.bgra = texture,
                 .center_m = center_m,
                 .size_m = cv::Size2f(texture.size()) * m_per_px,
                 .roll_rad = rng_.SampleTriangular(0.25F),
                 .bunch_id = ++bunch_count_,
                 .in_background_row = z_m > 0},
                gain);
    }
  }

  const SequencePlan& plan_;
  const Sources& sources_;
  synth::Rng rng_;
  std::vector<cv::Mat3b> foliage_;
  cv::Vec3d bunch_color_;
  // The square root of the area of a median bunch's box.
  float bunch_side_m_;
  int bunch_count_ = 0;
  std::vector<Sprite> sprites_;
};

}  // namespace

SceneRenderer MakeLayeredScene(const SequencePlan& plan, const Sources& sources) {
  return [sprites = LayeredSceneBuilder(plan, sources).BuildSprites()](const PinholeCamera& camera,
                                                                       float time_s) {
    return CompositeSprites(sprites, camera, time_s);
  };
}

}  // namespace vinea::benchmark
