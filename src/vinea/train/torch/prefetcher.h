#pragma once

#include <tbb/task_group.h>

#include <deque>
#include <vector>

#include "vinea/train/torch/batch_loader.h"

namespace vinea {

// Loads the micro-batches of consecutive steps. If the thread budget has more threads than a step
// uses, they load later steps meanwhile.
class Prefetcher {
 public:
  Prefetcher(BatchLoader& batch_loader, const TrainOptions& options, int first_step,
             int thread_count);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  [[nodiscard]] std::vector<Batch> LoadNextStep();
  // Of a micro-batch's first sample, in the run's stream.
  [[nodiscard]] int GetFirstSampleIndex(int step, int micro_batch) const;

 private:
  struct PendingStep {
    std::vector<Batch> micro_batches;
    tbb::task_group tasks;
  };

  BatchLoader& batch_loader_;
  TrainOptions options_;
  int micro_batch_count_;
  size_t queue_length_;
  int next_step_;
  std::deque<PendingStep> queue_;
};

}  // namespace vinea
