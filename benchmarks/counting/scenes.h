#pragma once

#include <functional>

#include "benchmarks/counting/sequence_plan.h"
#include "benchmarks/counting/sources.h"
#include "vinea/synth/still_image.h"

namespace vinea::benchmark {

// Every annotation of the result has a `track_id` and a `visibility`. Thread-safe.
using SceneRenderer = std::function<RenderedView(const PinholeCamera& camera, float time_s)>;

// Real bunches, foliage and ground as sprites, each at its own depth.
[[nodiscard]] SceneRenderer MakeLayeredScene(const SequencePlan& plan, const Sources& sources);

// A row from the synthetic renderer.
[[nodiscard]] SceneRenderer MakeRenderedScene(const SequencePlan& plan);

// Annotated images side by side in one plane.
[[nodiscard]] SceneRenderer MakePanScene(const SequencePlan& plan, const Sources& sources);

}  // namespace vinea::benchmark
