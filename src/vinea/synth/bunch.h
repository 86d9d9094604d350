#pragma once

#include "vinea/synth/rng.h"
#include "vinea/synth/scene.h"
#include "vinea/synth/style.h"

namespace vinea::synth {

// Adds one bunch of the variety, with its stalks, around `center`.
void AddBunch(const Variety& variety, Point center, bool background, Rng& rng, Scene& scene);

}  // namespace vinea::synth
