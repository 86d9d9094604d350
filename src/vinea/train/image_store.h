#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/core/rng.h"
#include "vinea/model/trainer.h"

namespace vinea {

struct TrainingImage {
  cv::Size size;
  // A BGR pyramid with a factor of 2. The first level has the highest resolution that a sample
  // needs.
  std::vector<cv::Mat> levels;
  std::vector<Annotation> annotations;
  // The median size of its objects, as the square root of a box's area.
  double object_px = 0;
  // The mean luma of its masked objects; 0 if it has none.
  double object_luma = 0;
  bool labeled = true;
};

// The real and rendered images of a training run. Each is decoded lazily, and cached up to a memory
// limit. Thread-safe.
class ImageStore {
 public:
  // No sample has objects larger than `max_object_px`. `job` must outlive the store.
  ImageStore(const TrainingJob& job, double max_object_px);

  [[nodiscard]] std::shared_ptr<const TrainingImage> SampleImage(Rng& rng);
  // A real image with masks, or null if there is none.
  [[nodiscard]] std::shared_ptr<const TrainingImage> SampleMaskedImage(Rng& rng);

 private:
  struct CacheEntry {
    std::function<TrainingImage()> load;
    std::shared_ptr<const TrainingImage> image;
  };
  struct Group {
    size_t first;
    size_t count;
    double probability;
  };

  std::shared_ptr<const TrainingImage> GetOrLoad(size_t index);

  std::vector<CacheEntry> entries_;
  std::vector<Group> groups_;
  std::vector<size_t> masked_indices_;
  std::mutex mutex_;
  size_t cached_bytes_ = 0;
};

}  // namespace vinea
