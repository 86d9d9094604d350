#pragma once

#include "vinea/model/trainer.h"

namespace vinea {

[[nodiscard]] TrainingResult RunTraining(const TrainingJob& job, const Context& context);

}  // namespace vinea
