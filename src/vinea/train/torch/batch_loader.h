#pragma once

#include <vector>

#include "vinea/train/image_store.h"
#include "vinea/train/torch/network.h"

namespace vinea {

struct Batch {
  // From StackImages(): the inputs of the student and of the teacher.
  at::Tensor images;
  at::Tensor clean_images;
  // The backbone's cached output, in place of `images`.
  std::vector<at::Tensor> features;
  // For each sample. A region of an unlabeled image is a crowd.
  std::vector<std::vector<Annotation>> objects;
  MaskExamples masks;
};

// The run's infinite sequence of samples, each a function of only the seed and its index.
class BatchLoader {
 public:
  // If the options cache features, this computes those of all the samples at once.
  BatchLoader(const TrainingJob& job, TorchNetwork& network, const Context& context);

  [[nodiscard]] int GetSidePx() const { return side_px_; }
  [[nodiscard]] std::vector<TrainingSample> MakeSamples(int first, int count);
  // Safe to call from several threads.
  [[nodiscard]] Batch MakeBatch(int first, int count);

 private:
  Batch ComputeBatch(int first, int count);
  Batch SampleCachedBatch(int count, Rng& rng) const;

  const Architecture& architecture_;
  TrainOptions options_;
  bool has_teacher_;
  uint64_t seed_;
  int side_px_;
  at::Device device_;
  ImageStore images_;
  // One sample each.
  std::vector<Batch> feature_cache_;
};

}  // namespace vinea
