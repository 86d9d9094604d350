#pragma once

// One image's label file. As Ultralytics writes it, a row is a class; a polygon, or a box with any
// keypoints, in fractions of the image; then an optional score and an optional track id.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

// What a single row cannot tell about its columns.
struct YoloRowLayout {
  // The number of keypoint columns after the box: the product of `kpt_shape`.
  size_t keypoint_column_count = 0;
  // Whether a last column of 0 or 1 may be a track id.
  bool has_track_ids = false;
};

// Infers the layout from all rows of a dataset's label files. `keypoint_column_count` is 0 if
// data.yaml does not state it.
[[nodiscard]] YoloRowLayout InferYoloRowLayout(std::span<const std::filesystem::path> files,
                                               size_t keypoint_column_count);

// `class_count` is the number of named classes, or 0. With `masks`, polygons are filled and the
// masks of a .npz file of the same stem are read.
[[nodiscard]] std::vector<Annotation> ReadYoloLabels(const std::filesystem::path& file,
                                                     cv::Size size, size_t class_count, bool masks,
                                                     const YoloRowLayout& layout = {});

// Without scores and crowds. With `polygons`, every instance must have a mask.
[[nodiscard]] std::string FormatYoloLabels(const AnnotatedImage& image, bool polygons);

}  // namespace vinea
