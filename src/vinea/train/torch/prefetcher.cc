#include "vinea/train/torch/prefetcher.h"

#include <algorithm>

#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

// Layers this small gain little from several threads within one operation, so a CPU runs
// micro-batches of this size in parallel. The result then does not depend on the thread count.
constexpr int kCpuMicroBatchSize = 8;
constexpr size_t kPrefetchedStepCount = 4;

int CountMicroBatches(const TrainOptions& options) {
  const int size = options.micro_batch.value_or(
      options.device == Device::kCpu ? std::min(kCpuMicroBatchSize, (options.batch + 1) / 2)
                                     : options.batch);
  return (options.batch + size - 1) / size;
}

}  // namespace

Prefetcher::Prefetcher(BatchLoader& batch_loader, const TrainOptions& options, int first_step,
                       int thread_count)
    : batch_loader_(batch_loader),
      options_(options),
      micro_batch_count_(CountMicroBatches(options)),
      queue_length_(thread_count > (options.device == Device::kCpu ? micro_batch_count_ : 1)
                        ? kPrefetchedStepCount
                        : 1),
      next_step_(first_step) {}

Prefetcher::~Prefetcher() {
  for (PendingStep& step : queue_) {
    step.tasks.cancel();
    try {
      step.tasks.wait();
    } catch (...) {  // NOLINT(bugprone-empty-catch): no step uses the batch that failed to load.
    }
  }
}

int Prefetcher::GetFirstSampleIndex(int step, int micro_batch) const {
  return step * options_.batch + micro_batch * options_.batch / micro_batch_count_;
}

std::vector<Batch> Prefetcher::LoadNextStep() {
  for (; queue_.size() < queue_length_ && next_step_ < options_.steps; ++next_step_) {
    PendingStep& pending = queue_.emplace_back();
    pending.micro_batches.resize(micro_batch_count_);
    for (int index = 0; index < micro_batch_count_; ++index) {
      pending.tasks.run([this, &pending, index, step = next_step_] {
        UseOneTorchThread();
        const int first = GetFirstSampleIndex(step, index);
        pending.micro_batches[index] =
            batch_loader_.MakeBatch(first, GetFirstSampleIndex(step, index + 1) - first);
      });
    }
  }
  queue_.front().tasks.wait();
  std::vector<Batch> micro_batches = std::move(queue_.front().micro_batches);
  queue_.pop_front();
  return micro_batches;
}

}  // namespace vinea
