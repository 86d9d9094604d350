#include "vinea/synth/shade.h"

#include <array>
#include <opencv2/imgproc.hpp>

#include "vinea/synth/texture.h"

namespace vinea::synth {
namespace {

float ClampToNonNegative(float value) { return std::max(value, 0.0F); }

// From 0 to 1 as `value` passes `edge`.
float ComputeSoftStep(float value, float edge, float sharpness) {
  return Saturate(0.5F + (value - edge) * sharpness);
}

// The visible point at one pixel.
struct SurfacePoint {
  Point position;
  Point ray;
  // The pixel's width at that depth.
  float pixel_m;
  // Ambient occlusion, from 0 (occluded) to 1 (unoccluded).
  float ambient_visibility;
};

class Shader {
 public:
  Shader(const Style& style, const PinholeCamera& camera)
      : style_(style),
        light_(style.light),
        eye_(camera.position_m),
        pixel_per_m_(1 / camera.focal_px),
        sun_half_vector_(Normalize(light_.to_sun - camera.forward)),
        sky_half_vector_(
            Normalize(Point(0.4F * light_.to_sun.x, -0.7F, 0) - camera.forward * 1.5F)),
        patch_u_(GetPerpendicular(light_.to_sun) / (16 * light_.patch_m)),
        patch_v_(light_.to_sun.cross(patch_u_)),
        open_light_((light_.ambient * 0.7F + light_.sun * 0.45F) * light_.background_gain) {}

  [[nodiscard]] Color ShadePrimitive(const Berry& berry, const SurfacePoint& point) const {
    const Point offset = (point.position - berry.center) / berry.radius_m;
    const float along = offset.dot(berry.axis) / berry.elongation;
    const Point normal =
        Normalize(offset + berry.axis * (along * (1 / berry.elongation - berry.elongation)));
    const cv::Vec4f noise = textures_.noise.Sample(4 * (point.position.x + point.position.z),
                                                   4 * point.position.y, 4 * point.pixel_m);
    const float facing = Saturate(-normal.dot(Normalize(point.ray)));

    Color skin = berry.color * (berry.bunch == kNoBunch ? 2 * noise[3] : 0.8F + 0.4F * noise[3]);
    if (along > 0.988F) skin = skin.mul({0.15F, 0.2F, 0.35F});
    // Wax shows most at the rim, and is rubbed off in patches.
    const float wax =
        berry.bloom * (0.3F - 0.17F * facing) * ComputeSoftStep(noise[0], 0.36F, 3.5F);
    const Color albedo = Lerp(skin, Color(0.72F, 0.56F, 0.47F), wax);

    const float outward_visibility = Saturate(0.42F + 0.68F * normal.dot(berry.outward));
    const float visibility =
        berry.exposure * point.ambient_visibility * (0.16F + 0.84F * outward_visibility);
    const Daylight daylight = ComputeDaylight(point.position);
    const float sun = daylight.sun * Saturate(1.6F * visibility) *
                      ComputeSoftStep(berry.outward.dot(light_.to_sun), -0.2F, 1.2F);
    const float sky = daylight.sky * visibility;
    const Color incident =
        light_.ambient * (sky * (0.72F - 0.38F * normal.y + 0.2F * facing)) +
        light_.sun * (sun * ClampToNonNegative(0.15F + 0.85F * normal.dot(light_.to_sun)));
    // Light that has passed through flesh takes its color twice.
    const Color transmitted =
        skin.mul(skin).mul(light_.ambient * (0.35F * berry.exposure * daylight.sky) +
                           light_.sun * (0.3F * daylight.sun * berry.exposure));
    const Color specular =
        light_.sun * (1.4F * sun * ComputeHighlight(normal.dot(sun_half_vector_), 30)) +
        light_.ambient * (0.5F * sky * ComputeHighlight(normal.dot(sky_half_vector_), 14));
    return albedo.mul(incident) + transmitted + specular * (berry.gloss * (0.8F - wax));
  }

  [[nodiscard]] Color ShadePrimitive(const Leaf& leaf, const SurfacePoint& point) const {
    if (&leaf != leaf_frame_.leaf) leaf_frame_ = LeafFrame(leaf, eye_);
    const Point offset = point.position - leaf.center;
    const cv::Vec4f surface = textures_.leaves[static_cast<size_t>(leaf.shape)].surface.Sample(
        0.5F + offset.dot(leaf_frame_.side) * leaf_frame_.per_width,
        0.5F + offset.dot(leaf_frame_.tip) * leaf_frame_.per_length,
        point.pixel_m * leaf_frame_.per_width);
    const Point normal = Normalize(leaf_frame_.normal + leaf_frame_.side * (1 - 2 * surface[2]) +
                                   leaf_frame_.tip * (1 - 2 * surface[3]));
    const Color blade = Lerp(leaf.color, leaf.stain, ComputeSoftStep(surface[1], 0.64F, 7));
    const Color albedo = Lerp(blade, blade * 1.5F + Color(0.02F, 0.08F, 0.08F), surface[0]) *
                         (0.75F + 0.5F * surface[1]);

    const Daylight daylight = ComputeDaylight(point.position);
    const float visibility = leaf.exposure * point.ambient_visibility;
    const float sun = daylight.sun * Saturate(1.5F * visibility);
    const float sky = daylight.sky * visibility;
    const float towards_sun = normal.dot(light_.to_sun);
    const Color front = light_.ambient * (sky * (0.75F - 0.45F * normal.y)) +
                        light_.sun * (sun * ClampToNonNegative(towards_sun));
    const Color back = light_.ambient * (0.6F * sky * ClampToNonNegative(normal.y)) +
                       light_.sun * (sun * ClampToNonNegative(-towards_sun));
    const Color specular =
        light_.sun * (sun * ComputeHighlight(normal.dot(sun_half_vector_), 7)) +
        light_.ambient * (0.6F * sky * ComputeHighlight(normal.dot(sky_half_vector_), 5));
    return albedo.mul(front) + blade.mul(back).mul({0.35F, 1.6F, 1.9F}) * (1 - 0.4F * surface[0]) +
           specular * style_.foliage.sheen;
  }

  [[nodiscard]] Color ShadePrimitive(const Rod& rod, const SurfacePoint& point) const {
    const Point axis = Normalize(rod.to - rod.from);
    const Point offset = point.position - rod.from;
    const Point radial = offset - axis * offset.dot(axis);
    const Point normal = Normalize(radial);
    const float along = point.position.x + point.position.y;
    const cv::Vec4f noise = textures_.noise.Sample(
        0.9F * along, 6 * radial.dot(GetPerpendicular(axis)), 4 * point.pixel_m);
    const float grain = 1 + rod.roughness * (2.6F * (noise[3] - 0.5F) + 2 * (noise[0] - 0.5F));
    const Daylight daylight = ComputeDaylight(point.position);
    return (rod.color * (std::max(grain, 0.1F) * point.ambient_visibility))
        .mul(light_.ambient * (daylight.sky * (0.65F - 0.35F * normal.y - 0.15F * normal.z)) +
             light_.sun * (daylight.sun * ClampToNonNegative(normal.dot(light_.to_sun))));
  }

  // Far rows, the roof of a pergola, the ground and the sky.
  [[nodiscard]] Color ShadeBackground(Point ray) const {
    constexpr float kHorizonM = 200;
    const Trellis& trellis = style_.trellis;
    const float level_y = ray.y > 0 ? 0 : -trellis.top_m - 0.1F;
    const float level_depth = std::min((level_y - eye_.y) / ray.y, kHorizonM);
    for (int row = 2; row < 6 && ray.z > 0.05F; ++row) {
      const float depth = (static_cast<float>(row) * trellis.row_spacing_m - eye_.z) / ray.z;
      if (depth > level_depth && level_depth > 0) break;
      const Point position = eye_ + ray * depth;
      const float x = position.x + 0.37F * position.z;
      const cv::Vec4f hedge =
          textures_.hedge.Sample(0.4F * x, 0.4F * position.y, 0.4F * depth * pixel_per_m_);
      const float height = -position.y + 0.9F * (hedge[3] - 0.5F);
      if (height < trellis.fruit_height_m - 0.15F) {
        const float trunk_phase = 0.8F * x + 0.06F * hedge[3];
        if (trunk_phase - std::floor(trunk_phase) < 0.045F)
          return ApplyHaze(trellis.bark * hedge[3], depth);
      } else if (height < trellis.top_m - 0.15F && hedge[2] > 0.5F) {
        return ApplyHaze(ComputeHedgeColor(hedge), depth);
      }
    }
    if (level_depth > 0 && level_depth < kHorizonM) {
      const Point position = eye_ + ray * level_depth;
      const float pixel_m = level_depth * pixel_per_m_ / std::sqrt(std::abs(ray.y));
      if (ray.y > 0) return ApplyHaze(ComputeGroundColor(position, pixel_m), level_depth);
      if (trellis.pergola) {
        const cv::Vec4f roof =
            textures_.hedge.Sample(0.45F * position.x, 0.45F * position.z, 0.45F * pixel_m);
        if (roof[2] > 0.5F && roof[3] < 0.5F + 0.08F * style_.foliage.canopy_layers) {
          return ApplyHaze(ComputeHedgeColor(roof), level_depth);
        }
      }
    }
    const float cloud = textures_.noise.Sample(0.2F * ray.x, 0.5F * ray.y, 0)[2];
    return Lerp(light_.sky, Color::all(light_.sky[0]), ComputeSoftStep(cloud, 0.58F, 4));
  }

 private:
  struct Daylight {
    float sun;
    float sky;
  };

  // A leaf's own axes, cached while consecutive pixels are on the same leaf.
  struct LeafFrame {
    LeafFrame() = default;
    LeafFrame(const Leaf& source_leaf, Point eye)
        : leaf(&source_leaf),
          side(Normalize(source_leaf.side)),
          tip(Normalize(source_leaf.tip)),
          normal(side.cross(tip)),
          per_width(0.5F / source_leaf.side.dot(side)),
          per_length(0.5F / source_leaf.tip.dot(tip)) {
      if (normal.dot(eye - source_leaf.center) < 0) normal = -normal;
    }

    const Leaf* leaf = nullptr;
    Point side;
    Point tip;
    Point normal;
    float per_width = 0;
    float per_length = 0;
  };

  // Close to the cosine to the power of twice `sharpness`, without the cost of a power.
  static float ComputeHighlight(float cosine, float sharpness) {
    const float lobe = ClampToNonNegative(1 - (1 - cosine) * sharpness / 2);
    return lobe * lobe * lobe * lobe;
  }

  // The canopy's shadow is a pattern cast along the sun's rays.
  [[nodiscard]] Daylight ComputeDaylight(Point position) const {
    const cv::Vec4f noise =
        textures_.noise.Sample(position.dot(patch_u_), position.dot(patch_v_), 0);
    return {ComputeSoftStep(0.3F + 0.3F * light_.sunlit_fraction +
                                0.25F * light_.sunlit_fraction * light_.sunlit_fraction,
                            0.75F * noise[0] + 0.25F * noise[1], 14),
            1.3F - 0.65F * noise[1]};
  }

  [[nodiscard]] Color ComputeHedgeColor(const cv::Vec4f& hedge) const {
    return Lerp(style_.foliage.mature, style_.foliage.young, hedge[1]) *
           (hedge[0] * (0.3F + 2.2F * hedge[3]));
  }

  [[nodiscard]] Color ComputeGroundColor(Point position, float pixel_m) const {
    const Land& land = style_.land;
    const cv::Vec4f fine =
        textures_.ground.Sample(0.6F * position.x, 0.6F * position.z, 0.6F * pixel_m);
    const cv::Vec4f broad =
        textures_.noise.Sample(0.07F * position.x, 0.16F * position.z, 0.1F * pixel_m);
    const float grassy = ComputeSoftStep(0.2F + 0.6F * land.grass_cover, broad[2], 6);
    const float littered =
        std::max(grassy, ComputeSoftStep(0.2F + 0.6F * land.straw_cover, broad[1], 3));
    const Color soil = Lerp(land.soil, land.grass * 0.6F, grassy) * (0.35F + 1.1F * fine[0]);
    const Color litter = Lerp(land.straw, land.grass, grassy) * (0.15F + 1.5F * fine[1]);
    const float shadow = ComputeSoftStep(broad[0], 0.35F + 0.5F * light_.sunlit_fraction, 9);
    return Lerp(soil, litter, littered * fine[2]) * ((0.6F + 0.8F * fine[3]) * (1 - 0.6F * shadow));
  }

  [[nodiscard]] Color ApplyHaze(const Color& albedo, float depth_m) const {
    return Lerp(albedo.mul(open_light_), Color(0.7F, 0.65F, 0.58F), depth_m / (depth_m + 300));
  }

  const Textures& textures_ = GetSharedTextures();
  const Style& style_;
  const Light& light_;
  Point eye_;
  float pixel_per_m_;
  // The half vectors of the sun and the bright sky. Using one for the whole frame keeps highlights
  // fixed on their surfaces.
  Point sun_half_vector_;
  Point sky_half_vector_;
  Point patch_u_;
  Point patch_v_;
  Color open_light_;
  mutable LeafFrame leaf_frame_;
};

// From linear light to bytes, with a camera's soft shoulder.
class ToneCurve {
 public:
  explicit ToneCurve(float veiling_glare) {
    for (size_t i = 0; i < bytes_.size(); ++i) {
      const float light = static_cast<float>(i) / kStepsPerUnit + veiling_glare;
      bytes_.at(i) = cv::saturate_cast<uint8_t>(259 * std::pow(std::tanh(light), 1 / 2.2F));
    }
  }

  [[nodiscard]] cv::Vec3b operator()(const Color& color) const {
    const auto to_byte = [&](float light) {
      const int step = static_cast<int>(light * kStepsPerUnit);
      return bytes_[static_cast<size_t>(std::clamp(step, 0, kSteps - 1))];
    };
    return {to_byte(color[0]), to_byte(color[1]), to_byte(color[2])};
  }

 private:
  static constexpr int kSteps = 4096;
  static constexpr float kStepsPerUnit = 2048;
  std::array<uint8_t, kSteps> bytes_{};
};

}  // namespace

cv::Mat ShadeRaster(const Scene& scene, const Style& style, const PinholeCamera& camera,
                    const Raster& raster) {
  // Ambient occlusion: a point that is deeper than its surroundings is darkened.
  const float focus_m = -camera.position_m.z / camera.forward.z;
  const int kernel_px = 1 + 2 * cvRound(0.022F * camera.focal_px / focus_m);
  cv::Mat1f surroundings;
  cv::max(raster.inverse_depth, 1 / (1.15F * focus_m + 0.1F), surroundings);
  cv::blur(surroundings, surroundings, {kernel_px, kernel_px});

  const Shader shader(style, camera);
  const ToneCurve tone(style.light.veiling_glare);
  const size_t first_leaf = scene.berries.size();
  const size_t first_rod = first_leaf + scene.leaves.size();
  const Point ray_step = camera.right / camera.focal_px;
  cv::Mat3b image(camera.size);
  cv::Mat1b background_mask(camera.size, 255);
  for (int row = 0; row < image.rows; ++row) {
    const Point first_ray = camera.GetRay(0, row);
    for (int column = 0; column < image.cols; ++column) {
      const Point ray = first_ray + ray_step * static_cast<float>(column);
      if (raster.primitive(row, column) == kBackground) {
        image(row, column) = tone(shader.ShadeBackground(ray));
        continue;
      }
      const float depth_m = 1 / raster.inverse_depth(row, column);
      const Point position = camera.position_m + ray * depth_m;
      const bool background = position.z > 0.55F * style.trellis.row_spacing_m;
      const float depth_excess_m =
          background ? 0 : ClampToNonNegative(depth_m - 1 / surroundings(row, column));
      const SurfacePoint point{position, ray, depth_m / camera.focal_px,
                               1 - 0.62F * depth_excess_m / (depth_excess_m + 0.025F)};
      const auto primitive = static_cast<size_t>(raster.primitive(row, column));
      image(row, column) =
          tone(primitive < first_leaf ? shader.ShadePrimitive(scene.berries[primitive], point)
               : primitive < first_rod
                   ? shader.ShadePrimitive(scene.leaves[primitive - first_leaf], point)
                   : shader.ShadePrimitive(scene.rods[primitive - first_rod], point));
      background_mask(row, column) = background ? 255 : 0;
    }
  }

  // Background blur grows as the focus distance shrinks. The last blur antialiases edges.
  cv::Mat blurred;
  cv::GaussianBlur(image, blurred, {},
                   std::clamp(style.light.defocus * camera.focal_px / focus_m, 0.6F, 7.0F));
  blurred.copyTo(image, background_mask);
  cv::GaussianBlur(image, image, {3, 3}, 0.6);
  return image;
}

}  // namespace vinea::synth
