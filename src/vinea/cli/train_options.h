#pragma once

#include "vinea/cli/parser.h"
#include "vinea/model/trainer.h"

namespace vinea::cli {

void AddDeviceOption(Parser& parser, Device& device);
void AddCheckpointOption(Parser& parser, double& interval_s);

// The options of one training run. `prefix` is "--", or such as "--detector-" where a command has
// several.
void AddTrainOptions(Parser& parser, const std::string& prefix, TrainOptions& options);

}  // namespace vinea::cli
