#pragma once

#include <array>
#include <span>
#include <vector>

#include "vinea/core/box.h"

// Output layouts of Mask R-CNN's two stages (Ren et al. 2015).

namespace vinea {

// Box regression deltas: the center's offset in widths and heights, then the logarithms of the
// width and height ratios.
using BoxDelta = std::array<double, 4>;
// Upper bound on the logarithm of a width or height ratio.
inline constexpr float kMaxLogScale = 4.135F;

[[nodiscard]] BoxDelta ComputeBoxDelta(const Box& from, const Box& to);
[[nodiscard]] Box ApplyBoxDelta(const Box& box, const BoxDelta& delta);

// Regions are pooled from the pyramid's first four levels, at strides from 4 to 32.
inline constexpr int kPooledLevels = 4;
// The minimum area of a region that is pooled from `level`, which is above 0.
[[nodiscard]] constexpr double GetMinRegionArea(int level) { return 3136 << (2 * level); }
[[nodiscard]] int SelectPyramidLevel(const Box& region);

// The region proposal network's layout: five consecutive levels, with three anchors per cell. An
// anchor holds an objectness logit, then its BoxDelta.
struct ProposalGrid {
  static constexpr int kLevels = kPooledLevels + 1;
  static constexpr int kShapes = 3;
  static constexpr int kValues = 5;
  // Each level's top anchors go through NMS, and the top `kProposals` of all that remain are
  // proposed.
  static constexpr int kCandidatesPerLevel = 1000;
  static constexpr float kNmsIouThreshold = 0.7F;
  static constexpr int kProposals = 300;

  cv::Size input_px;

  [[nodiscard]] static int GetStridePx(int level) { return 4 << level; }
  // Wide, square and tall, of the area of a square of 8 strides.
  [[nodiscard]] static cv::Size2d GetAnchorSizePx(int level, int shape);

  [[nodiscard]] std::vector<Box> GenerateAnchors(int level) const;
  // Clipped to the input, by descending score. `values` are those of one image.
  [[nodiscard]] std::vector<Box> ProposeRegions(std::span<const float> values) const;
};

// Non-maximum suppression. `boxes` are sorted by descending score. Returns the indices of at most
// `max_count` boxes whose IoU with every kept box is at most `iou_threshold`.
[[nodiscard]] std::vector<int> ApplyHardNms(std::span<const Box> boxes, double iou_threshold,
                                            int max_count);

// The second stage has a row for each region: its left, top, right and bottom, a logit for the
// background and for each class, and a BoxDelta for each class, in units of kDeltaUnits.
struct RegionRow {
  static constexpr int kCorners = 4;
  static constexpr BoxDelta kDeltaUnits = {0.1, 0.1, 0.2, 0.2};

  int class_count = 0;

  [[nodiscard]] int GetSize() const { return GetDeltaOffset(class_count); }
  [[nodiscard]] int GetDeltaOffset(int category) const {
    return kCorners + 1 + class_count + 4 * category;
  }
  [[nodiscard]] static Box GetRegion(const float* row) {
    return {cv::Point2d(row[0], row[1]), cv::Point2d(row[2], row[3])};
  }
  // Softmax over the classes, with the background at index 0.
  [[nodiscard]] std::vector<double> ComputeProbabilities(const float* row) const;
  [[nodiscard]] Box DecodeBox(const float* row, int category) const;
};

}  // namespace vinea
