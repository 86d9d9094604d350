#include <algorithm>

#include "benchmarks/counting/scenes.h"
#include "vinea/synth/style.h"
#include "vinea/synth/vines.h"

namespace vinea::benchmark {

SceneRenderer MakeRenderedScene(const SequencePlan& plan) {
  synth::Rng rng(synth::Stream::kRows, plan.seed);
  synth::Style style = synth::SampleTypicalStyle(plan.pergola, rng);
  style.foliage.cover_layers = rng.SampleUniform(0.15F, 0.5F);
  synth::Scene scene;
  for (const bool background : {false, true}) {
    const float margin_m = background ? 4.5F : 2;
    const synth::Stretch stretch{-margin_m, plan.travel_m + margin_m, background};
    if (!background || plan.background_row) {
      AddBunches(style, stretch, cvRound((stretch.to_m - stretch.from_m) * plan.bunches_per_m), rng,
                 scene);
    }
    AddVines(style, stretch, rng, scene);
  }
  return [style, scene = std::move(scene)](PinholeCamera camera, float /*time_s*/) {
    camera.position_m.y -= style.trellis.fruit_height_m;
    RenderedView image = RenderImage(scene, style, camera);
    for (auto* annotations : {&image.bunches, &image.background_bunches}) {
      for (Annotation& annotation : *annotations) {
        const synth::Bunch& bunch =
            scene.bunches[static_cast<size_t>(annotation.track_id.value() - 1)];
        const double px_per_m = camera.focal_px / camera.Project(bunch.center).z;
        annotation.visibility =
            std::min(1.0, GetAnnotationArea(annotation) / (bunch.area_m2 * px_per_m * px_per_m));
      }
    }
    return image;
  };
}

}  // namespace vinea::benchmark
