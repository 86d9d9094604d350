#pragma once

#include "vinea/train/torch/batch_loader.h"

namespace vinea {

// The INT8 range of each layer of `model`, from the first samples of `batches`. It is the mean of
// the extremes of several batches, so a rare outlier is clipped rather than given resolution.
[[nodiscard]] Ranges CalibrateRanges(const Model& model, BatchLoader& batch_loader);

}  // namespace vinea
