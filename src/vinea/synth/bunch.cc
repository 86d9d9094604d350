#include "vinea/synth/bunch.h"

#include <opencv2/imgproc.hpp>
#include <span>

namespace vinea::synth {
namespace {

// The body of a bunch, or one of its wings.
struct Lobe {
  Point top;
  Point axis;
  float length_m = 0;
  float radius_m = 0;
};

Color ComputeBerryColor(const Variety& variety, float ripeness) {
  const float stage = 2 * Saturate(ripeness);
  return stage < 1 ? Lerp(variety.unripe, variety.turning, stage)
                   : Lerp(variety.turning, variety.ripe, stage - 1);
}

void AddBerry(const Variety& variety, Point center, Point outward, float exposure, Rng& rng,
              Scene& scene) {
  const float size_factor = rng.SampleBernoulli(variety.size_variation / 4) ? 0.6F : 1;
  scene.berries.push_back(
      {.center = center,
       .axis = Normalize(outward * 0.6F + Point(0, 0.8F, 0) + rng.SampleOffset(0.6F)),
       .outward = outward,
       .radius_m = variety.berry_radius_m * size_factor *
                   (1 + rng.SampleTriangular(variety.size_variation)),
       .elongation = 1 + (variety.elongation - 1) * (1 + rng.SampleTriangular(0.3F)),
       .color = ComputeBerryColor(
                    variety, variety.ripeness + rng.SampleTriangular(variety.ripeness_half_width)) *
                (1 + rng.SampleTriangular(0.25F)),
       .exposure = exposure,
       .bloom = variety.bloom * rng.SampleUniform(0.5F, 1),
       .gloss = variety.gloss,
       .bunch = static_cast<int>(scene.bunches.size())});
}

// Berries spiral down the lobe's surface by the golden angle, which packs them evenly at any
// radius.
void AddLobe(const Variety& variety, const Lobe& lobe, const Color& stalk_color, Rng& rng,
             Scene& scene) {
  constexpr float kGoldenAngle = 2.39996F;
  const float berry_m = variety.berry_radius_m;
  const float area_per_berry =
      berry_m * berry_m * variety.elongation * (2.9F + 2.6F * variety.looseness);
  const Point side = GetPerpendicular(lobe.axis);
  const Point front = lobe.axis.cross(side);
  const Point bend = rng.SampleOffset(0.2F * lobe.length_m);
  const float bump_phase = rng.SampleUniform(0, kTwoPi);
  const float bump_frequency = rng.SampleUniform(5, 13);
  const float bump_amplitude = rng.SampleUniform(0.08F, 0.25F) + 0.15F * variety.looseness;
  const float shoulder = rng.SampleUniform(0.12F, 0.35F);

  float angle = rng.SampleUniform(0, kTwoPi);
  float along = 0;
  while (along < 1) {
    const float relative_radius = std::sqrt(Saturate(along / shoulder + 0.1F)) *
                                  (1 - variety.taper * Saturate(along - shoulder)) *
                                  std::sqrt(Saturate((1.01F - along) * 6));
    const float radius_m =
        std::max(0.6F * berry_m, lobe.radius_m * relative_radius - 0.5F * berry_m);
    const Point spine = lobe.top + lobe.axis * (along * lobe.length_m) + bend * (along * along);
    const Point radial = side * std::cos(angle) + front * std::sin(angle);
    const Point outward =
        Normalize(radial + lobe.axis * (1.6F * (along - 0.45F) * (1.2F - relative_radius)));
    const float bump = bump_amplitude *
                       std::sin(bump_frequency * along + bump_phase + 2 * radial.dot(side)) *
                       std::cos(2 * angle + 4 * along + bump_phase);
    const float radial_offset = rng.SampleTriangular(0.9F + 1.4F * variety.looseness);
    const Point center = spine + radial * (radius_m * (1 + bump) + radial_offset * berry_m) +
                         rng.SampleOffset(berry_m * (0.45F + variety.looseness));
    AddBerry(variety, center, outward,
             Saturate(0.9F + 0.25F * radial_offset + bump - 0.15F * along), rng, scene);
    if (radius_m > 2 * berry_m && rng.SampleBernoulli(0.35F)) {
      AddBerry(variety, spine - radial * ((radius_m - 1.8F * berry_m) * rng.SampleUniform(0.3F, 1)),
               -radial, 0.3F + 0.3F * variety.looseness, rng, scene);
    }
    if (rng.SampleBernoulli(0.35F * variety.looseness)) {
      scene.rods.push_back({spine - lobe.axis * berry_m, center, 0.001F, stalk_color, 0.2F});
    }
    angle += kGoldenAngle;
    along += area_per_berry / (kTwoPi * std::max(radius_m, berry_m) * lobe.length_m);
  }
}

float ComputeSilhouetteArea(std::span<const Berry> berries, Point center, float length_m) {
  constexpr int kSide = 128;
  const float px_per_m = kSide / (2 * length_m);
  cv::Mat1b silhouette(kSide, kSide, uint8_t{0});
  for (const Berry& berry : berries) {
    const Point position = (berry.center - center) * px_per_m;
    cv::circle(silhouette, {kSide / 2 + cvRound(position.x), kSide / 2 + cvRound(position.y)},
               cvRound(berry.radius_m * std::sqrt(berry.elongation) * px_per_m), 1, cv::FILLED);
  }
  return static_cast<float>(cv::countNonZero(silhouette)) / (px_per_m * px_per_m);
}

}  // namespace

void AddBunch(const Variety& variety, Point center, bool background, Rng& rng, Scene& scene) {
  // Bunches of one vine differ slightly, which is the main cue for separating neighbors.
  Variety bunch_variety = variety;
  bunch_variety.berry_radius_m *= 1 + rng.SampleTriangular(0.12F);
  bunch_variety.ripeness += rng.SampleTriangular(0.1F + 0.5F * variety.ripeness_half_width);
  bunch_variety.looseness = Saturate(variety.looseness + rng.SampleTriangular(0.2F));
  bunch_variety.taper = Saturate(variety.taper + rng.SampleTriangular(0.3F));
  const float length_m =
      variety.bunch_length_m * (rng.SampleBernoulli(0.1F) ? 0.6F : 1 + rng.SampleTriangular(0.35F));
  const float brightness = 1 + rng.SampleTriangular(0.35F);
  for (Color* color : {&bunch_variety.unripe, &bunch_variety.turning, &bunch_variety.ripe})
    *color *= brightness;
  const Point axis = Normalize({rng.SampleTriangular(rng.SampleBernoulli(0.15F) ? 0.9F : 0.25F), 1,
                                rng.SampleTriangular(0.3F)});
  const Lobe body{center - axis * (length_m / 2), axis, length_m,
                  length_m * variety.bunch_width * (1 + rng.SampleTriangular(0.25F)) / 2};
  const Color stalk_color =
      Lerp(DecodeSrgb(135, 155, 70), DecodeSrgb(130, 90, 55), rng.SampleUniform(0, 1));

  const size_t first_berry = scene.berries.size();
  AddLobe(bunch_variety, body, stalk_color, rng, scene);
  for (const float side : {-1.0F, 1.0F}) {
    if (!rng.SampleBernoulli(variety.wing_probability / 2)) continue;
    const Point wing_axis =
        Normalize(axis + Point(side * rng.SampleUniform(0.6F, 1.4F), 0, rng.SampleTriangular(1)));
    AddLobe(bunch_variety,
            {body.top + Point(side * body.radius_m * 0.3F, 0, 0), wing_axis,
             length_m * rng.SampleUniform(0.35F, 0.55F),
             body.radius_m * rng.SampleUniform(0.45F, 0.65F)},
            stalk_color, rng, scene);
  }
  const Point stalk_joint = body.top - axis * rng.SampleUniform(0.02F, 0.05F);
  scene.rods.push_back({stalk_joint, center, 0.002F, stalk_color, 0.2F});
  scene.rods.push_back({stalk_joint + Point(rng.SampleTriangular(0.05F), -0.03F, 0.03F),
                        stalk_joint, 0.0024F, stalk_color, 0.2F});
  scene.bunches.push_back(
      {center,
       ComputeSilhouetteArea(std::span(scene.berries).subspan(first_berry), center, length_m),
       background});
}

}  // namespace vinea::synth
