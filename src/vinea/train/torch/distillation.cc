#include "vinea/train/torch/distillation.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/zeros.h>

#include "vinea/model/hub.h"
#include "vinea/train/torch/cell_loss.h"

namespace vinea {

Distiller::Distiller(const TrainingJob& job, at::ScalarType precision, at::Device device,
                     const Context& context)
    : options_(job.options),
      values_per_cell_(CellGrid::kSides + std::ssize(job.start.classes)),
      scale_(1.0 * FindArchitecture(job.teacher->architecture).stride_px /
             FindArchitecture(job.start.architecture).stride_px),
      teacher_(FindArchitecture(job.teacher->architecture),
               {static_cast<int>(job.start.classes.size())}, LoadAllWeights(*job.teacher, context),
               context.seed, precision, device) {
  const Architecture& architecture = FindArchitecture(job.teacher->architecture);
  if (!architecture.large_backbone || options_.feature_weight == 0) return;
  const at::Tensor patch =
      at::zeros({1, architecture.stride_px, architecture.stride_px, 3}, at::kByte);
  feature_channel_count_ = static_cast<int>(teacher_.RunBackbone(patch).front().size(1));
}

at::Tensor Distiller::ComputeLoss(const at::Tensor& clean_images,
                                  const TorchNetwork::Outputs& student) {
  const std::vector<at::Tensor> features = teacher_.RunBackbone(clean_images, scale_);
  const std::vector<int64_t> shape = {clean_images.size(0), -1, values_per_cell_};
  const TensorLoss predictions =
      ComputeCellLoss(student.cells.view(shape),
                      MakeDistillationTargets(teacher_.RunInference(features).cells.view(shape)));
  at::Tensor loss =
      options_.distillation_weight * predictions.sum / predictions.normalizer.clamp_min(shape[0]);
  if (feature_channel_count_ == 0) return loss;
  // Each channel is standardised, since a few of a transformer's have most of the variance.
  const at::Tensor target = at::batch_norm(features.front(), {}, {}, {}, {}, /*training=*/true, 0,
                                           kBatchNormEpsilon, /*cudnn_enabled=*/false);
  return loss + options_.feature_weight * at::mse_loss(student.features, target).to(at::kFloat);
}

}  // namespace vinea
