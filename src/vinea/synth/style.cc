#include "vinea/synth/style.h"

#include <initializer_list>

namespace vinea::synth {
namespace {

// A random blend of two of `colors`, with a slight color cast.
Color SampleColor(std::initializer_list<Color> colors, Rng& rng) {
  const std::vector<Color> list(colors);
  const Color main = rng.SampleElement(list);
  const Color other = rng.SampleElement(list);
  const Color mixed = Lerp(main, other, rng.SampleUniform(0, 0.3F));
  return mixed.mul({1 + rng.SampleTriangular(0.2F), 1 + rng.SampleTriangular(0.1F),
                    1 + rng.SampleTriangular(0.15F)});
}

void SampleBerryColors(Variety& variety, Rng& rng) {
  variety.unripe =
      SampleColor({DecodeSrgb(135, 170, 70), DecodeSrgb(165, 185, 80), DecodeSrgb(115, 155, 80),
                   DecodeSrgb(160, 185, 120), DecodeSrgb(150, 160, 55)},
                  rng);
  variety.bloom = rng.SampleUniform(0.05F, 1);
  variety.gloss = rng.SampleLogUniform(0.15F, 1.2F);
  if (rng.SampleBernoulli(0.45F)) {
    variety.ripe =
        SampleColor({DecodeSrgb(205, 200, 95), DecodeSrgb(205, 215, 150), DecodeSrgb(210, 175, 85),
                     DecodeSrgb(175, 195, 105), DecodeSrgb(220, 215, 165)},
                    rng);
    variety.turning = Lerp(variety.unripe, variety.ripe, 0.5F);
    variety.ripeness = rng.SampleUniform(-0.2F, 1);
    variety.ripeness_half_width = rng.SampleUniform(0.1F, 0.6F);
    return;
  }
  variety.turning = SampleColor(
      {DecodeSrgb(165, 95, 100), DecodeSrgb(135, 70, 100), DecodeSrgb(180, 130, 110)}, rng);
  variety.ripe =
      rng.SampleBernoulli(0.3F)
          ? SampleColor(
                {DecodeSrgb(150, 50, 65), DecodeSrgb(190, 105, 110), DecodeSrgb(110, 40, 65)}, rng)
          : SampleColor({DecodeSrgb(28, 26, 42), DecodeSrgb(42, 48, 88), DecodeSrgb(58, 36, 66)},
                        rng);
  const bool veraison = rng.SampleBernoulli(0.4F);
  variety.ripeness = veraison ? rng.SampleUniform(0.2F, 0.9F) : rng.SampleUniform(0.95F, 1.4F);
  variety.ripeness_half_width =
      veraison ? rng.SampleUniform(0.4F, 1.1F) : rng.SampleUniform(0.1F, 0.5F);
}

Variety SampleVariety(bool table_grapes, Rng& rng) {
  Variety variety{
      .berry_radius_m =
          table_grapes ? rng.SampleUniform(0.0085F, 0.0145F) : rng.SampleUniform(0.0058F, 0.0092F),
      .elongation = table_grapes ? rng.SampleLogUniform(1, 2.5F) : rng.SampleUniform(1, 1.15F),
      .size_variation = rng.SampleUniform(0.08F, 0.3F),
      .looseness = table_grapes ? rng.SampleUniform(0.1F, 1) : rng.SampleLogUniform(0.03F, 0.7F),
      .bunch_length_m =
          table_grapes ? rng.SampleUniform(0.16F, 0.27F) : rng.SampleUniform(0.11F, 0.19F),
      .bunch_width = rng.SampleUniform(0.42F, 0.68F),
      .taper = rng.SampleUniform(0.35F, 1),
      .wing_probability = rng.SampleUniform(0.05F, 0.6F)};
  variety.berry_radius_m /= std::cbrt(variety.elongation);
  SampleBerryColors(variety, rng);
  // Green fruit is often no brighter than the leaves around it.
  const float brightness = rng.SampleUniform(0.4F, 1.05F);
  for (Color* color : {&variety.unripe, &variety.turning, &variety.ripe}) *color *= brightness;
  return variety;
}

Foliage SampleFoliage(Rng& rng) {
  return {.mature = SampleColor(
              {DecodeSrgb(62, 105, 48), DecodeSrgb(58, 100, 70), DecodeSrgb(90, 128, 50),
               DecodeSrgb(82, 112, 78), DecodeSrgb(48, 82, 38), DecodeSrgb(105, 135, 72)},
              rng),
          .young = SampleColor(
              {DecodeSrgb(125, 160, 55), DecodeSrgb(105, 150, 80), DecodeSrgb(145, 165, 75)}, rng),
          .autumn = SampleColor(
              {DecodeSrgb(195, 180, 70), DecodeSrgb(150, 100, 55), DecodeSrgb(145, 55, 50),
               DecodeSrgb(185, 130, 55), DecodeSrgb(95, 50, 55)},
              rng),
          .autumn_probability = rng.SampleBernoulli(0.1F) ? rng.SampleUniform(0.15F, 0.7F)
                                                          : rng.SampleUniform(0, 0.06F),
          .leaf_radius_m = rng.SampleUniform(0.065F, 0.11F),
          .canopy_layers = rng.SampleUniform(1.8F, 3.6F),
          .backing_layers = rng.SampleLogUniform(0.3F, 3.2F),
          .cover_layers = rng.SampleLogUniform(0.05F, 0.6F),
          .sheen = rng.SampleLogUniform(0.03F, 0.25F)};
}

Trellis SampleTrellis(bool pergola, float bunch_length_m, Rng& rng) {
  const float fruit_height_m =
      pergola ? rng.SampleUniform(1.6F, 1.9F) : rng.SampleUniform(0.75F, 1.25F);
  return {
      .pergola = pergola,
      .fruit_height_m = fruit_height_m,
      .fruit_band_m = pergola ? rng.SampleUniform(0.1F, 0.25F) : rng.SampleUniform(0.12F, 0.4F),
      .fruit_depth_m = pergola ? rng.SampleUniform(0.2F, 0.6F) : rng.SampleUniform(0.08F, 0.2F),
      .top_m = fruit_height_m + (pergola ? 0.4F : rng.SampleUniform(0.7F, 1.2F)),
      .row_spacing_m = rng.SampleUniform(2.2F, 3.2F),
      .bunches_per_m = rng.SampleLogUniform(0.7F, 2.4F) / bunch_length_m,
      .grouping_probability = rng.SampleUniform(0.2F, 0.6F),
      .clutter_per_m = rng.SampleLogUniform(1, 14),
      .bark = SampleColor(
          {DecodeSrgb(95, 75, 62), DecodeSrgb(120, 105, 98), DecodeSrgb(66, 54, 46)}, rng),
      .cane = SampleColor(
          {DecodeSrgb(160, 105, 60), DecodeSrgb(135, 145, 70), DecodeSrgb(125, 75, 55)}, rng),
      .post = SampleColor(
          {DecodeSrgb(175, 170, 160), DecodeSrgb(140, 120, 95), DecodeSrgb(115, 120, 125)}, rng)};
}

Land SampleLand(Rng& rng) {
  return {.soil = SampleColor(
              {DecodeSrgb(175, 120, 90), DecodeSrgb(125, 100, 78), DecodeSrgb(180, 165, 140),
               DecodeSrgb(135, 130, 125), DecodeSrgb(85, 70, 58)},
              rng),
          .straw = SampleColor({DecodeSrgb(205, 185, 135), DecodeSrgb(190, 180, 160)}, rng),
          .grass = SampleColor(
              {DecodeSrgb(100, 135, 55), DecodeSrgb(145, 160, 60), DecodeSrgb(75, 110, 60)}, rng),
          .straw_cover = rng.SampleUniform(0, 1),
          .grass_cover = rng.SampleUniform(-0.2F, 1)};
}

// `harshness` runs from 0, an even exposure, to 1, anything from deep shade to glare.
Light SampleLight(float harshness, Rng& rng) {
  const float azimuth = rng.SampleUniform(0, kTwoPi);
  const float elevation = rng.SampleUniform(0.25F, 1.2F);
  const bool overcast = rng.SampleBernoulli(0.3F);
  const float exposure = std::exp(rng.SampleTriangular(harshness));
  const float sun =
      overcast ? rng.SampleUniform(0.2F, 0.5F) : rng.SampleUniform(1, 1.8F + 1.6F * harshness);
  const float ambient =
      overcast ? rng.SampleUniform(1, 1.6F) : rng.SampleUniform(1 - 0.5F * harshness, 1.3F);
  const float warmth = rng.SampleUniform(0, 0.3F);
  const float coolness = rng.SampleTriangular(0.3F);
  const bool blue_sky = !overcast && rng.SampleBernoulli(0.5F);
  return {.to_sun = {std::cos(elevation) * std::sin(azimuth), -std::sin(elevation),
                     std::cos(elevation) * std::cos(azimuth)},
          .sun = Color(1 - warmth, 1, 1 + warmth / 2) * (sun * exposure),
          .ambient = Color(1 + coolness, 1, 1 - coolness / 2) * (ambient * exposure),
          .sky = blue_sky ? DecodeSrgb(150, 190, 250) * rng.SampleUniform(0.8F, 2.5F)
                          : DecodeSrgb(240, 245, 255) * rng.SampleUniform(0.9F, 4),
          .sunlit_fraction = overcast ? 1 : rng.SampleUniform(0.15F, 0.85F),
          .patch_m = rng.SampleLogUniform(0.06F, 0.3F),
          .background_gain = rng.SampleLogUniform(0.6F, 1.1F + harshness),
          .veiling_glare = rng.SampleLogUniform(0.001F, 0.006F + 0.04F * harshness),
          .defocus = rng.SampleLogUniform(0.001F, 0.002F + 0.003F * harshness)};
}

Style SampleStyle(bool table_grapes, bool pergola, float harshness, Rng& rng) {
  const Variety variety = SampleVariety(table_grapes, rng);
  return {variety, SampleFoliage(rng), SampleTrellis(pergola, variety.bunch_length_m, rng),
          SampleLand(rng), SampleLight(harshness, rng)};
}

}  // namespace

Style SampleUnconstrainedStyle(Rng& rng) {
  const bool table_grapes = rng.SampleBernoulli(0.45F);
  const bool pergola = rng.SampleBernoulli(table_grapes ? 0.55F : 0.12F);
  return SampleStyle(table_grapes, pergola, 1, rng);
}

Style SampleTypicalStyle(bool pergola, Rng& rng) {
  Style style = SampleStyle(pergola, pergola, 0.2F, rng);
  style.foliage.cover_layers = rng.SampleUniform(0.12F, 0.3F);
  style.trellis.fruit_band_m = rng.SampleUniform(0.14F, 0.22F);
  style.trellis.grouping_probability = rng.SampleUniform(0.15F, 0.3F);
  return style;
}

}  // namespace vinea::synth
