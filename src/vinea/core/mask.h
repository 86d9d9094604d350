#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <vector>

namespace vinea {

// One instance's pixels, run-length coded as in COCO: column by column, starting with a run of
// background.
struct Mask {
  cv::Size size;
  std::vector<uint32_t> runs;

  bool operator==(const Mask&) const = default;
};

// `pixels` is CV_8U, non-zero on the instance, and lies at `origin` in an image of `size`.
[[nodiscard]] Mask EncodeMask(const cv::Mat& pixels, cv::Point origin, cv::Size size);

// The part of the mask inside `region`, as CV_8U with 255 on the instance.
[[nodiscard]] cv::Mat DecodeMask(const Mask& mask, cv::Rect region);

// `transitions` holds, in any order, the column-major indices at which pixels switch between
// background and foreground. Two transitions at one index cancel.
[[nodiscard]] Mask MakeMaskFromTransitions(std::vector<uint32_t> transitions, cv::Size size);

// In pixels.
[[nodiscard]] int64_t ComputeMaskArea(const Mask& mask);

// The instance's bounding rectangle; empty for an empty mask.
[[nodiscard]] cv::Rect ComputeMaskBounds(const Mask& mask);

// `a` and `b` must have the same size.
[[nodiscard]] int64_t ComputeIntersectionArea(const Mask& a, const Mask& b);
[[nodiscard]] Mask ComputeMaskUnion(const Mask& a, const Mask& b);

}  // namespace vinea
