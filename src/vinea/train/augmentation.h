#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "vinea/core/rng.h"
#include "vinea/train/image_store.h"

namespace vinea {

// The category of an object that trains only the mask head, and is background to the detector.
inline constexpr int kNoClass = -1;

// One square training example.
struct TrainingSample {
  cv::Mat rgb;
  // In sample pixels. Heavily truncated objects are marked as crowds. Objects keep their masks only
  // if the mask head is trained.
  std::vector<Annotation> objects;
  // Before photometric jitter, for a teacher.
  cv::Mat clean_rgb;
  // Parts of the sample that come from an unlabeled image.
  std::vector<Box> unlabeled_regions;
};

// The `objects` that intersect `crop`, clipped to it and in its coordinates.
[[nodiscard]] std::vector<Annotation> CropObjects(const std::vector<Annotation>& objects,
                                                  cv::Rect crop);

// A randomly scaled, rotated and flipped crop of a random image, with copy-paste augmentation and
// photometric jitter. Objects are about `object_px` in size.
[[nodiscard]] TrainingSample MakeTrainingSample(ImageStore& images, int side_px, double object_px,
                                                const TrainOptions& options, Rng& rng);

// Four such samples that meet at a random point (Bochkovskiy et al. 2020).
[[nodiscard]] TrainingSample MakeMosaic(ImageStore& images, int side_px, double object_px,
                                        const TrainOptions& options, Rng& rng);

}  // namespace vinea
