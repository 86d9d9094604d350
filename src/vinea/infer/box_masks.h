#pragma once

#include <functional>
#include <span>

#include "vinea/infer/annotate_images.h"
#include "vinea/infer/segmenter.h"

// Masks for given boxes: the mask head, then a refiner.

namespace vinea {

// Refines the masks of one image's objects.
using MaskRefiner = std::function<void(const cv::Mat& bgr, std::span<Annotation> objects)>;

// For refiners: replaces each mask with `compute_pixels` inside its box. A mask that does not
// intersect its box is unchanged, and one whose new pixels are all zero is only clipped.
void ReplaceMaskPixels(cv::Size image_size, std::span<Annotation> objects,
                       const std::function<cv::Mat(const Mask&, cv::Rect box)>& compute_pixels);

// The default refiner, which moves each contour to a nearby edge.
void RefineMasksByGuidedFilter(const cv::Mat& bgr, std::span<Annotation> objects);

struct MaskOptions {
  SegmenterOptions segmenter{.test_time_augmentation = true, .use_box_prior = true};
  MaskRefiner refine = RefineMasksByGuidedFilter;
  // Whether crowds get a mask too.
  bool crowds = true;
  // For detected boxes: updates each box and score from its mask, which localizes the object better
  // than the box that prompted it.
  bool refine_boxes = false;
};

// Sets the masks of one image's `objects`.
void SegmentObjects(const Segmenter& segmenter, const cv::Mat& bgr, std::span<Annotation> objects,
                    const MaskOptions& options);

// Gives each box of `labels` a mask from the model's mask head, then refines it.
// Throws InputError, naming it, if a box lies wholly outside its image.
[[nodiscard]] Detections AddMasks(Dataset labels, const Model& model, const MaskOptions& options,
                                  const Context& context);

}  // namespace vinea
