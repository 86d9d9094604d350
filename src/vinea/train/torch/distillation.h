#pragma once

#include "vinea/model/trainer.h"
#include "vinea/train/torch/network.h"

namespace vinea {

// Knowledge distillation from a frozen model. It sees each sample without photometric jitter, and
// resized so that its cells coincide with the student's.
class Distiller {
 public:
  // Fetches the teacher's backbone if its file omits it. `job.teacher` must be set.
  Distiller(const TrainingJob& job, at::ScalarType precision, at::Device device,
            const Context& context);

  // For TorchNetwork::Heads. It is 0 unless the teacher has a large backbone, whose features
  // generalise better than a student's own.
  [[nodiscard]] int GetFeatureChannelCount() const { return feature_channel_count_; }

  // The weighted losses on the teacher's predictions and features, each normalised.
  [[nodiscard]] at::Tensor ComputeLoss(const at::Tensor& clean_images,
                                       const TorchNetwork::Outputs& student);

 private:
  TrainOptions options_;
  int64_t values_per_cell_;
  double scale_;
  TorchNetwork teacher_;
  int feature_channel_count_ = 0;
};

}  // namespace vinea
