#pragma once

// Pairs the images and classes of the predictions with those of the ground truth.

#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

// Neither is null: an image that only one dataset has is paired with one that has no annotations.
struct ImagePair {
  const AnnotatedImage* ground_truth = nullptr;
  const AnnotatedImage* predictions = nullptr;
};

// Pairs frames by number, other images by name, and unnamed ones by id. Sorted by ground truth id.
// Throws InputError if the datasets have no image in common. Ground truth images that satisfy
// `is_excluded` are skipped.
[[nodiscard]] std::vector<ImagePair> PairImages(
    const Dataset& ground_truth, const Dataset& predictions, std::vector<std::string>& warnings,
    bool (*is_excluded)(const AnnotatedImage&) = nullptr);

// For each class of `predictions`, the index of the ground truth class, or -1. Throws InputError if
// the datasets have no class in common.
[[nodiscard]] std::vector<int> PairClasses(const Dataset& ground_truth, const Dataset& predictions,
                                           std::vector<std::string>& warnings);

}  // namespace vinea
