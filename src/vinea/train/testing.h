#pragma once

#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/media/image_file.h"
#include "vinea/model/trainer.h"
#include "vinea/synth/row.h"

namespace vinea {

// The bundled backbone with a randomly initialized neck, and one rendered image.
inline TrainingJob MakeSmallJob(const ScopedTestDirectory& directory, int steps) {
  const RenderedView rendered = RenderedRow({.size = {480, 270}}).Render(50);
  WriteFileAtomically(directory / "row.jpg", EncodeJpeg(rendered.bgr));
  TrainingJob job{
      .start = LoadModel(kDefaultModel),
      .sets = {{{.images = {{.path = directory / "row.jpg", .annotations = rendered.bunches}}}}},
      .options = {.steps = steps, .checkpoint_s = 0},
      .checkpoint = directory / "checkpoint"};
  std::erase_if(job.start.weights,
                [](const auto& entry) { return entry.first.starts_with(kNeckPrefix); });
  return job;
}

}  // namespace vinea
