#include "vinea/baselines/torch/embedding_loop.h"

#include <ATen/TensorOperators.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <ranges>

#include "vinea/baselines/networks/crop_pairs.h"
#include "vinea/train/torch/device.h"
#include "vinea/train/torch/optimizer.h"

namespace vinea {
namespace {

constexpr int64_t kPairCount = 64;
constexpr double kTemperature = 0.1;
constexpr float kLearningRate = 4e-3F;
constexpr int kCalibrationSteps = 16;
// The threshold rejects this fraction of positive pairs, like DeepSORT's motion gate.
constexpr double kFalseRejectionRate = 0.05;

// Between each first crop and each second crop, so the positive pairs are on the diagonal.
at::Tensor ComputeCosineSimilarities(const at::Tensor& outputs) {
  const at::Tensor rows = outputs.flatten(1);
  const at::Tensor normalized = rows / (rows.square().sum(1, /*keepdim=*/true) + 1e-12).sqrt();
  return normalized.slice(0, 0, kPairCount).mm(normalized.slice(0, kPairCount).t());
}

float CalibrateSimilarityThreshold(TorchNetwork& network, const EmbeddingJob& job, uint64_t seed) {
  std::vector<float> cosines;
  for (int step = job.steps; step < job.steps + kCalibrationSteps; ++step) {
    const auto features = network.RunBackbone(SampleCropPairs(job, kPairCount, seed, step));
    const at::Tensor positive_cosines =
        ComputeCosineSimilarities(network.RunInference(features).cells).diagonal().contiguous();
    cosines.insert(cosines.end(), positive_cosines.const_data_ptr<float>(),
                   positive_cosines.const_data_ptr<float>() + kPairCount);
  }
  std::ranges::sort(cosines);
  const auto rank = static_cast<size_t>(kFalseRejectionRate * static_cast<double>(cosines.size()));
  return std::clamp(cosines[rank], 0.01F, 0.99F);
}

}  // namespace

Model RunEmbeddingTraining(const EmbeddingJob& job, const Context& context) {
  UseOneTorchThread();
  TorchNetwork network(GetEmbeddingArchitecture(), {}, {}, context.seed, GetFastestCpuPrecision());
  Optimizer optimizer(network.GetParameters(), {.steps = job.steps}, kLearningRate, {});
  const auto parameters =
      std::views::values(network.GetParameters()) | std::ranges::to<std::vector>();

  for (int step = 0; step < job.steps; ++step) {
    const auto features = network.RunBackbone(SampleCropPairs(job, kPairCount, context.seed, step));
    const at::Tensor logits =
        ComputeCosineSimilarities(
            network.RunTrainingPass(features, {}, /*track_statistics=*/true).cells) /
        kTemperature;
    const at::Tensor loss = (logits.log_softmax(0) + logits.log_softmax(1)).diagonal().mean() / -2;
    optimizer.Step(step, torch::autograd::grad({loss}, parameters));
    context.progress(
        {"Training", "steps", step + 1, job.steps, fmt::format("loss {:.3f}", loss.item<float>())});
  }
  return {.architecture = std::string(GetEmbeddingArchitecture().name),
          .classes = {"grape"},
          .input_px = kEmbeddingSidePx,
          .zoom = 1,
          .score_threshold = CalibrateSimilarityThreshold(network, job, context.seed),
          .weights = network.GetTrainedWeights()};
}

}  // namespace vinea
