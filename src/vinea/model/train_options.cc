#include "vinea/core/option_check.h"
#include "vinea/model/trainer.h"

namespace vinea {

void TrainOptions::Check(const std::string& prefix) const {
  const auto check = [&](const char* name, auto value, auto... bounds) {
    CheckRange(prefix + name, value, bounds...);
  };
  check("steps", steps, 0, 1e7);
  check("batch", batch, 2, 512);
  check("micro_batch", micro_batch, 1, 512);
  check("view_px", sample_px, 64, 2048);
  check("learning_rate", learning_rate, 0, 1);
  check("final_rate", final_rate_fraction, 0, 1);
  check("momentum", momentum, 0.001, 0.999);
  check("weight_decay", weight_decay, 0, 1);
  check("backbone_rate", backbone_rate_fraction, 0, 1);
  check("ema", ema_decay, 0, 0.99999);
  check("lora_rank", lora_rank, 0, 64);
  check("distillation_weight", distillation_weight, 0, 100);
  check("feature_weight", feature_weight, 0, 100);
  check("validation_interval", validation_interval, 1);
  check("early_stopping", early_stopping_rounds, 0);
  check("rendered", rendered_fraction, 0, 1);
  check("zoom", scale_jitter, 1, 8);
  check("distortion", photometric_jitter, 0, 1);
  check("paste", paste_probability, 0, 1);
  check("mosaic", mosaic_probability, 0, 1);
  check("shapes", shape_probability, 0, 1);
  check("cached_views", cached_sample_count, 1, 1e5);
  CheckRange("checkpoint_seconds", checkpoint_s, 0);
}

}  // namespace vinea
