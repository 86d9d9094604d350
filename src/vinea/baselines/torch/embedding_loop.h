#pragma once

#include "vinea/baselines/networks/embedding.h"

namespace vinea {

// Contrastive training with the InfoNCE loss and in-batch negatives.
[[nodiscard]] Model RunEmbeddingTraining(const EmbeddingJob& job, const Context& context);

}  // namespace vinea
