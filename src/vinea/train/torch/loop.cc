#include "vinea/train/torch/loop.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/_foreach_add.h>
#include <tbb/parallel_for.h>

#include <chrono>
#include <numeric>
#include <ranges>
#include <utility>

#include "vinea/model/hub.h"
#include "vinea/model/lora.h"
#include "vinea/train/checkpoint.h"
#include "vinea/train/torch/calibration.h"
#include "vinea/train/torch/device.h"
#include "vinea/train/torch/gradients.h"
#include "vinea/train/torch/optimizer.h"
#include "vinea/train/torch/prefetcher.h"
#include "vinea/train/torch/weight_average.h"

namespace vinea {
namespace {

constexpr size_t kLossWindowStepCount = 50;
constexpr int kDefaultValidationCount = 5;
constexpr int kMinDefaultValidationInterval = 100;

at::Device GetTorchDevice(Device device) {
  if (device == Device::kCpu) return at::kCPU;
  if (!at::hasCUDA()) throw InputError("{}", kNoGpuMessage);
  return {at::kCUDA, 0};
}

// The later of two rounds with the same mean is better.
auto FindBestRound(const std::vector<ValidationRound>& rounds) {
  return std::ranges::max_element(rounds, {}, [](const ValidationRound& round) {
    return std::pair(round.GetMeanAp50(), round.step);
  });
}

void ReportStep(const std::vector<float>& losses, int steps, const Context& context) {
  const auto recent = std::span(losses).last(std::min(losses.size(), kLossWindowStepCount));
  const float loss = std::reduce(recent.begin(), recent.end()) / static_cast<float>(recent.size());
  context.progress({.stage = "Training",
                    .unit = "steps",
                    .done = std::ssize(losses),
                    .total = steps,
                    .detail = fmt::format("loss {:.3f}", loss)});
}

// The state of one run. The members are in the order of their construction.
class Trainer {
 public:
  Trainer(const TrainingJob& job, const Context& context)
      : job_(job),
        context_(context),
        architecture_(FindArchitecture(job.start.architecture)),
        device_(GetTorchDevice(job.options.device)),
        precision_(device_.is_cpu() ? GetFastestCpuPrecision() : at::kBFloat16),
        fingerprint_(ComputeFingerprint(job, context.seed)),
        state_(ReadCheckpoint(job.checkpoint, fingerprint_, context).value_or(Checkpoint())),
        backbone_(job.start.backbone),
        distiller_(job.teacher ? std::make_unique<Distiller>(job, precision_, device_, context)
                               : nullptr),
        network_(architecture_,
                 {static_cast<int>(job.start.classes.size()), job.TrainsMasks(),
                  distiller_ ? distiller_->GetFeatureChannelCount() : 0, job.options.lora_rank},
                 LoadInitialWeights(), context.seed, precision_, device_),
        optimizer_(network_.GetParameters(), job.options,
                   job.options.learning_rate.value_or(architecture_.learning_rate), state_.tensors,
                   CountFinishedSteps()),
        average_(network_.GetState(), job.options.ema_decay, state_.tensors),
        batch_loader_(job, network_, context),
        prefetcher_(batch_loader_, job.options, CountFinishedSteps(), context.threads) {}

  TrainingResult Run() {
    const TrainOptions& options = job_.options;
    const int interval = options.validation_interval.value_or(
        std::max(kMinDefaultValidationInterval, (options.steps - 1) / kDefaultValidationCount + 1));
    if (state_.validation_fingerprint != job_.validation_fingerprint) RestartValidation();
    auto saved_at = std::chrono::steady_clock::now();
    while (CountFinishedSteps() < options.steps && !ShouldStopEarly()) {
      RunStep();
      const bool last = CountFinishedSteps() == options.steps;
      if (job_.validate && (last || CountFinishedSteps() % interval == 0)) ValidateCurrentWeights();
      const auto now = std::chrono::steady_clock::now();
      if (last || now - saved_at >= std::chrono::duration<double>(options.checkpoint_s)) {
        SaveCheckpoint();
        saved_at = now;
      }
      ReportStep(state_.losses, options.steps, context_);
    }
    if (!job_.validate) {
      return {ExportModel(average_.GetWeights()), state_.losses, {}, CountFinishedSteps()};
    }
    if (state_.rounds.empty() || state_.rounds.back().step != CountFinishedSteps())
      ValidateCurrentWeights();
    return {best_model_ ? *std::move(best_model_) : ExportModel(state_.best_weights), state_.losses,
            state_.rounds, FindBestRound(state_.rounds)->step};
  }

 private:
  [[nodiscard]] int CountFinishedSteps() const { return static_cast<int>(state_.losses.size()); }

  [[nodiscard]] bool ShouldStopEarly() const {
    const int limit = job_.options.early_stopping_rounds;
    return limit > 0 && state_.rounds.end() - FindBestRound(state_.rounds) > limit;
  }

  // The checkpoint's take precedence over the start model's, and those over the backbone's.
  Tensors LoadInitialWeights() {
    Tensors weights = state_.tensors;
    weights.insert(job_.start.weights.begin(), job_.start.weights.end());
    if (architecture_.large_backbone || (job_.start.weights.empty() && !backbone_.name.empty())) {
      PretrainedWeights pretrained = FetchBackbone(backbone_, context_);
      weights.merge(pretrained.tensors);
      backbone_.sha256 = pretrained.sha256;
    }
    return weights;
  }

  void RunStep() {
    const int step = CountFinishedSteps();
    const std::vector<Batch> micro_batches = prefetcher_.LoadNextStep();
    const cv::Size input_px(batch_loader_.GetSidePx(), batch_loader_.GetSidePx());
    const auto count = static_cast<int>(micro_batches.size());
    std::vector<Gradients> parts(count);
    const auto run_micro_batch = [&](int index) {
      UseOneTorchThread();
      Rng rng(~prefetcher_.GetFirstSampleIndex(step, index), context_.seed + 1);
      parts[index] = ComputeGradients(network_, micro_batches[index], input_px, index == 0, rng,
                                      distiller_.get());
    };
    if (device_.is_cpu()) {
      tbb::parallel_for(0, count, run_micro_batch);
    } else {
      std::ranges::for_each(std::views::iota(0, count), run_micro_batch);
    }

    Gradients& total = parts.front();
    for (const Gradients& part : std::views::drop(parts, 1)) {
      total.loss = {total.loss.sum + part.loss.sum, total.loss.normalizer + part.loss.normalizer};
      total.tensors = at::_foreach_add(total.tensors, part.tensors);
    }
    const at::Tensor normalizer = total.loss.normalizer.clamp_min(job_.options.batch);
    if (architecture_.box_head->normalizes_gradients) {
      optimizer_.Step(step, total.tensors, normalizer);
    } else {
      optimizer_.Step(step, total.tensors);
    }
    average_.Update(step);
    state_.losses.push_back((total.loss.sum / normalizer).item<float>());
    if (!std::isfinite(state_.losses.back())) {
      throw InputError("training diverged at step {}. Lower the learning rate", step + 1);
    }
  }

  Model ExportModel(Tensors weights) {
    Model model = job_.start;
    model.backbone = backbone_;
    std::erase_if(model.weights, [](const auto& entry) { return !IsLoraFactor(entry.first); });
    weights.merge(model.weights);
    std::erase_if(weights,
                  [](const auto& entry) { return entry.first.starts_with(kFeatureHeadPrefix); });
    model.weights = std::move(weights);
    if (!architecture_.large_backbone) {
      model.weights.insert(network_.GetFrozenWeights().begin(), network_.GetFrozenWeights().end());
      model.ranges = CalibrateRanges(model, batch_loader_);
    }
    return model;
  }

  void RunValidation(int step, Tensors weights) {
    Model model = ExportModel(weights);
    state_.rounds.push_back({step, job_.validate(step, model)});
    if (FindBestRound(state_.rounds)->step != step) return;
    state_.best_weights = std::move(weights);
    best_model_ = std::move(model);
  }

  void ValidateCurrentWeights() { RunValidation(CountFinishedSteps(), average_.GetWeights()); }

  // The checkpoint's rounds are invalid for other validation sets, but its best weights are still a
  // candidate.
  void RestartValidation() {
    state_.validation_fingerprint = job_.validation_fingerprint;
    const std::vector<ValidationRound> rounds = std::exchange(state_.rounds, {});
    Tensors weights = std::exchange(state_.best_weights, {});
    if (job_.validate && !rounds.empty())
      RunValidation(FindBestRound(rounds)->step, std::move(weights));
  }

  void SaveCheckpoint() {
    state_.tensors = network_.GetTrainedWeights();
    state_.tensors.merge(optimizer_.GetState());
    state_.tensors.merge(average_.GetState());
    WriteCheckpoint(state_, fingerprint_, job_.checkpoint);
  }

  const TrainingJob& job_;
  const Context& context_;
  const Architecture& architecture_;
  at::Device device_;
  at::ScalarType precision_;
  std::string fingerprint_;
  Checkpoint state_;
  Backbone backbone_;
  std::unique_ptr<Distiller> distiller_;
  TorchNetwork network_;
  Optimizer optimizer_;
  WeightAverage average_;
  BatchLoader batch_loader_;
  Prefetcher prefetcher_;
  // With `state_.best_weights` and their INT8 ranges, unless those are from the checkpoint.
  std::optional<Model> best_model_;
};

}  // namespace

TrainingResult RunTraining(const TrainingJob& job, const Context& context) {
  UseOneTorchThread();
  return Trainer(job, context).Run();
}

}  // namespace vinea
