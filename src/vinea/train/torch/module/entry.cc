#include "vinea/model/trainer.h"
#include "vinea/train/torch/loop.h"
#include "vinea/train/torch/thread_count_guard.h"

namespace vinea {

extern "C" void VineaTrain(const TrainingJob& job, const Context& context, TrainingResult& result) {
  const ThreadCountGuard guard;
  result = RunTraining(job, context);
}

}  // namespace vinea
