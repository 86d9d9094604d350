#pragma once

#include "vinea/synth/rng.h"
#include "vinea/synth/scene.h"

namespace vinea::synth {

struct Variety {
  float berry_radius_m = 0;
  // A berry's length over its width.
  float elongation = 1;
  // The relative variation of berry sizes.
  float size_variation = 0;
  // From 0, berries pressed together, to 1, a straggly bunch with its stalks in view.
  float looseness = 0;
  float bunch_length_m = 0;
  // At the shoulders, over the length.
  float bunch_width = 0;
  // From 0, a cylinder, to 1, a cone.
  float taper = 0;
  float wing_probability = 0;
  // A berry's color runs from `unripe` through `turning` to `ripe` as ripeness goes from 0 to 1.
  Color unripe;
  Color turning;
  Color ripe;
  float ripeness = 0;
  float ripeness_half_width = 0;
  float bloom = 0;
  float gloss = 0;
};

struct Foliage {
  Color mature;
  Color young;
  Color autumn;
  float autumn_probability = 0;
  float leaf_radius_m = 0;
  // Mean numbers of leaves on a line of sight: above the fruit, behind it, and in front of it.
  float canopy_layers = 0;
  float backing_layers = 0;
  float cover_layers = 0;
  float sheen = 0;
};

struct Trellis {
  // The canopy is a roof, from which the bunches hang.
  bool pergola = false;
  float fruit_height_m = 0;
  // How far above or below that, and how far to either side of the row, a bunch may hang.
  float fruit_band_m = 0;
  float fruit_depth_m = 0;
  float top_m = 0;
  float row_spacing_m = 0;
  float bunches_per_m = 0;
  // The probability that a bunch touches the previous one.
  float grouping_probability = 0;
  // Knots, clips and galls: round objects that are not fruit.
  float clutter_per_m = 0;
  Color bark;
  Color cane;
  Color post;
};

struct Land {
  Color soil;
  Color straw;
  Color grass;
  // Fractions of the ground, roughly.
  float straw_cover = 0;
  float grass_cover = 0;
};

struct Light {
  Point to_sun;
  Color sun;
  // From the whole sky, on the vines.
  Color ambient;
  // As the camera sees it; above 1 is blown out.
  Color sky;
  // Roughly the fraction of the vines that the sun reaches, and the size of its patches.
  float sunlit_fraction = 0;
  float patch_m = 0;
  // The land's brightness over that of the vines.
  float background_gain = 1;
  // Glare added to the whole frame.
  float veiling_glare = 0;
  // Of the background, as a fraction of the focal length.
  float defocus = 0;
};

// Everything in which one vineyard, on one day, differs from another.
struct Style {
  Variety variety;
  Foliage foliage;
  Trellis trellis;
  Land land;
  Light light;
};

// Samples from the full range of every parameter.
[[nodiscard]] Style SampleUnconstrainedStyle(Rng& rng);

// An upright trellis of wine grapes or a pergola of table grapes, of any color, in usable light.
[[nodiscard]] Style SampleTypicalStyle(bool pergola, Rng& rng);

}  // namespace vinea::synth
