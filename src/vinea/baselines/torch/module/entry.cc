#include "vinea/baselines/torch/embedding_loop.h"
#include "vinea/baselines/torch/paper_heads.h"
#include "vinea/train/torch/thread_count_guard.h"

namespace vinea {
namespace {

// Runs when the training module is loaded.
[[gnu::constructor]] void RegisterHeads() { RegisterPaperTorchHeads(); }

}  // namespace

extern "C" void VineaTrainEmbedding(const EmbeddingJob& job, const Context& context,
                                    Model& result) {
  const ThreadCountGuard guard;
  result = RunEmbeddingTraining(job, context);
}

}  // namespace vinea
