#include "vinea/cli/train_options.h"

namespace vinea::cli {

void AddDeviceOption(Parser& parser, Device& device) {
  parser.AddChoice("--device", device, {{"cpu", Device::kCpu}, {"cuda", Device::kCuda}},
                   "The device for training and for the teacher");
}

void AddCheckpointOption(Parser& parser, double& interval_s) {
  parser.AddOption("--checkpoint-seconds", interval_s, "The interval between checkpoints");
}

void AddTrainOptions(Parser& parser, const std::string& prefix, TrainOptions& options) {
  const auto add_option = [&](const char* name, auto& target, const char* help) -> OptionSpec& {
    return parser.AddOption(prefix + name, target, help);
  };
  add_option("steps", options.steps, "The number of optimizer steps");
  add_option("batch", options.batch, "Samples per optimizer step");
  add_option("micro-batch", options.micro_batch,
             "Samples per forward pass; by default 8 on a CPU, and the batch size on a GPU");
  add_option("ema", options.ema_decay, "The decay of a moving average of the weights; 0 for none");
  add_option("view-px", options.sample_px,
             "The side length of a training sample; by default the architecture's");
  parser.AddChoice(prefix + "optimiser", options.optimizer,
                   {{"adamw", OptimizerKind::kAdamW}, {"sgd", OptimizerKind::kSgd}},
                   "The optimizer");
  add_option("learning-rate", options.learning_rate,
             "The peak learning rate; by default the architecture's");
  add_option("final-rate", options.final_rate_fraction,
             "The final learning rate, as a fraction of the peak");
  add_option("backbone-rate", options.backbone_rate_fraction,
             "The backbone's learning rate, as a fraction of --learning-rate");
  add_option("momentum", options.momentum, "The optimizer's momentum");
  add_option("weight-decay", options.weight_decay, "By default 0.05 for adamw, and 0.0001 for sgd");
  add_option("paste", options.paste_probability,
             "The probability of copy-paste augmentation with masked objects");
  add_option("mosaic", options.mosaic_probability,
             "The probability of a four-image mosaic; by default 1 for YOLOv5, else 0");
  add_option("zoom", options.scale_jitter, "The maximum scale jitter factor, up or down");
  add_option("distortion", options.photometric_jitter, "The strength of photometric jitter");
}

}  // namespace vinea::cli
