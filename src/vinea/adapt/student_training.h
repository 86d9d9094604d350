#pragma once

#include <filesystem>

#include "vinea/adapt/adapt_inputs.h"

namespace vinea {

// Fine-tunes `student` on `labels` and on the inputs' source set, and sets its score threshold.
[[nodiscard]] TrainingResult TrainStudent(const Model& student, const Dataset& labels,
                                          const AdaptInputs& inputs, const AdaptOptions& options,
                                          const std::filesystem::path& checkpoint,
                                          const Context& context);

}  // namespace vinea
