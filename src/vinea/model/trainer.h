#pragma once

#include <algorithm>
#include <climits>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "vinea/core/device.h"
#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"
#include "vinea/model/model.h"

namespace vinea {

enum class OptimizerKind : uint8_t { kAdamW, kSgd };

struct TrainOptions {
  // The number of weight updates.
  int steps = 4000;
  // The samples per step.
  int batch = 16;
  // The samples of one forward pass. A step accumulates the gradients of its micro-batches, which
  // run in parallel on a CPU. By default 8 or half the batch on a CPU, and the batch on a GPU.
  std::optional<int> micro_batch;
  // The side of a training sample. By default, the architecture's.
  std::optional<int> sample_px;
  OptimizerKind optimizer = OptimizerKind::kAdamW;
  // The neck's peak learning rate. By default, the architecture's, which is tuned for AdamW.
  std::optional<float> learning_rate;
  // The learning rate warms up, then decays linearly to this fraction of its peak.
  float final_rate_fraction = 0;
  float momentum = 0.9F;
  // By default 0.05 for AdamW, and 1e-4 for SGD, which adds it to the gradient.
  std::optional<float> weight_decay;
  // The backbone's learning rate, as a fraction of the neck's.
  float backbone_rate_fraction = 0.3F;
  // The decay of the exponential moving average of the weights that becomes the model; 0 for none.
  float ema_decay = 0;
  // Above 0, a large backbone is fine-tuned by LoRA factors of this rank, and no features are
  // cached.
  int lora_rank = 0;
  // With a teacher, the weights of the losses on its predictions and on its backbone's features.
  float distillation_weight = 1;
  float feature_weight = 1;
  // Steps between validations. By default, a fifth of the run and at least 100.
  std::optional<int> validation_interval;
  // Stops after this many validations without a higher mean AP50; 0 never stops early.
  int early_stopping_rounds = 0;
  // The fraction of samples that show rendered rows. They are grapes, so use 0 for another fruit.
  float rendered_fraction = 0;
  // Objects are scaled to between the architecture's `object_px` divided by and multiplied by this
  // factor.
  float scale_jitter = 2.2F;
  // The strength of the lighting, color and sharpness augmentation, from 0 to 1.
  float photometric_jitter = 1;
  // The probability of pasting masked objects of other images into a sample.
  float paste_probability = 0.4F;
  // The probability that a sample is a mosaic of four images. By default, the architecture's.
  std::optional<float> mosaic_probability;
  // Whether a mask head is trained too, if any set has masks or rows are rendered.
  // Otherwise the result has none, since an old one would not fit the new features.
  bool masks = true;
  // The probability of pasting synthetic shapes into a sample, so that the mask head can segment
  // objects outside its classes. They are background to the detector, and many resemble fruit
  // with a smooth skin, so use 0 for such a fruit.
  float shape_probability = 0;
  // Seconds between checkpoints.
  double checkpoint_s = 30;
  // A large backbone costs many times as much as the later layers, so it runs on only this many
  // samples, whose features are cached (3.3 MB each) and reused.
  int cached_sample_count = 1500;
  Device device = Device::kCpu;

  // Throws OptionError, with `prefix` before the public name of the option.
  void Check(const std::string& prefix = "") const;

  [[nodiscard]] bool CachesFeatures(const Architecture& architecture) const {
    return architecture.large_backbone && lora_rank == 0;
  }
  // The number of distinct samples in a run.
  [[nodiscard]] int GetSampleCount(const Architecture& architecture) const {
    const auto total_count = static_cast<int>(std::min<int64_t>(int64_t{steps} * batch, INT_MAX));
    return CachesFeatures(architecture) ? std::min(cached_sample_count, total_count) : total_count;
  }
};

struct TrainingSet {
  // Its categories are indices into the model's classes.
  Dataset dataset;
  // Its sampling weight, relative to the other sets.
  double weight = 1;
  // Without this only the teacher supervises its images, and any annotations give just the size
  // and pixels of their objects to the augmentation.
  bool labeled = true;
};

struct ValidationRound {
  // The number of finished steps.
  int step = 0;
  // One for each validation set.
  std::vector<float> ap50;

  [[nodiscard]] float GetMeanAp50() const;
};

struct TrainingJob {
  // Missing weights are initialized randomly, except those of the backbone, which are fetched.
  Model start;
  std::vector<TrainingSet> sets;
  TrainOptions options;
  // Written during training, and resumed from if it was made by the same job and seed.
  std::filesystem::path checkpoint;
  // A model of the same classes, whose predictions and features are distilled into the result.
  std::optional<Model> teacher;
  // If set, returns the AP50 of each validation set, and the result has the weights of the round
  // with the highest mean.
  std::function<std::vector<float>(int step, const Model&)> validate;
  // Identifies the validation sets, so that a checkpoint's rounds are reused only for the same.
  std::string validation_fingerprint;

  [[nodiscard]] bool TrainsMasks() const;
};

struct TrainingResult {
  // With the INT8 ranges of its new weights.
  Model model;
  // One for each step.
  std::vector<float> losses;
  std::vector<ValidationRound> rounds;
  // The step whose weights the model has.
  int selected_step = 0;
};

// Loads the training module on first use, so that other commands never wait for LibTorch.
[[nodiscard]] TrainingResult Train(const TrainingJob& job, const Context& context);

// The address of one of the module's functions.
[[nodiscard]] void* LoadTrainerSymbol(const char* name);

extern "C" void VineaTrain(const TrainingJob& job, const Context& context, TrainingResult& result);

}  // namespace vinea
