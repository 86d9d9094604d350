#pragma once

// Converts the shapes of annotation tools to boxes and masks.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "vinea/dataset/dataset.h"
#include "vinea/dataset/polygon.h"

namespace vinea {

// The axis-aligned bounds of `box` after a rotation about its center.
[[nodiscard]] Box ComputeRotatedBounds(const Box& box, double angle_deg);

// The rotation is clockwise in the image.
[[nodiscard]] Polygon ApproximateEllipse(cv::Point2d center, cv::Size2d radii, double angle_deg);

// Collects one image's shapes. Shapes of one group and class are the parts of one instance.
class ShapeGrouper {
 public:
  // `file` is named in errors.
  ShapeGrouper(AnnotatedImage& image, std::filesystem::path file)
      : image_(&image), file_(std::move(file)) {}

  void AddShape(Annotation shape, std::optional<int64_t> group_id);

 private:
  AnnotatedImage* image_;
  std::filesystem::path file_;
  // Indices into the image's annotations, by group id and class.
  std::map<std::pair<int64_t, int>, size_t> instance_indices_;
};

}  // namespace vinea
