#pragma once

#include "vinea/synth/rng.h"
#include "vinea/synth/scene.h"
#include "vinea/synth/style.h"

namespace vinea::synth {

// An interval of the near row or of the background row.
struct Stretch {
  float from_m = 0;
  float to_m = 0;
  bool background = false;
};

// Adds exactly `count` bunches along `stretch`, alone or in touching groups of up to five.
void AddBunches(const Style& style, Stretch stretch, int count, Rng& rng, Scene& scene);

// Adds all that is not fruit: trunks, canes, leaves, posts, wires and clutter.
void AddVines(const Style& style, Stretch stretch, Rng& rng, Scene& scene);

}  // namespace vinea::synth
