#pragma once

#include <array>
#include <cmath>
#include <opencv2/core/types.hpp>

#include "vinea/core/box.h"
#include "vinea/core/sigmoid.h"
#include "vinea/model/architecture.h"

namespace vinea {

// Output layout of YOLOv5's head: three consecutive levels, with three anchors per cell. An anchor
// holds logits for its box's center and size, for objectness, and for each class.
struct AnchorGrid {
  static constexpr int kLevels = 3;
  static constexpr int kAnchorsPerCell = 3;
  static constexpr int kObject = 4;
  static constexpr int kFirstClass = 5;

  struct Anchor {
    int level = 0;
    cv::Point cell;
    int shape = 0;
  };

  cv::Size input_px;
  int class_count = 0;

  [[nodiscard]] static int GetStridePx(int level) { return 8 << level; }
  // The anchor sizes that YOLOv3 clustered from COCO's boxes (Redmon and Farhadi 2018).
  [[nodiscard]] static cv::Size2d GetAnchorSizePx(int level, int shape) {
    static constexpr std::array kWidths = {10, 16, 33, 30, 62, 59, 116, 156, 373};
    static constexpr std::array kHeights = {13, 30, 23, 61, 45, 119, 90, 198, 326};
    const int index = level * kAnchorsPerCell + shape;
    return cv::Size(kWidths.at(index), kHeights.at(index));
  }

  [[nodiscard]] int GetValuesPerAnchor() const { return kFirstClass + class_count; }
  [[nodiscard]] cv::Size GetGridSize(int level) const { return input_px / GetStridePx(level); }
  [[nodiscard]] int GetAnchorCount(int level) const {
    return kAnchorsPerCell * GetGridSize(level).area();
  }
  // The index of an anchor's first value. For level kLevels, it is the size of the output.
  [[nodiscard]] size_t GetOffset(const Anchor& anchor) const {
    size_t index =
        kAnchorsPerCell * (anchor.cell.y * GetGridSize(anchor.level).width + anchor.cell.x);
    for (int level = 0; level < anchor.level; ++level) index += GetAnchorCount(level);
    return (index + anchor.shape) * GetValuesPerAnchor();
  }

  template <typename Visitor>
  void ForEach(const Visitor& visit) const {
    for (int level = 0; level < kLevels; ++level) {
      const int columns = GetGridSize(level).width;
      for (int index = 0; index < GetAnchorCount(level); ++index) {
        const int cell = index / kAnchorsPerCell;
        visit(Anchor{level, {cell % columns, cell / columns}, index % kAnchorsPerCell});
      }
    }
  }

  // The center may lie up to half a cell outside the anchor's cell, and a side is at most four
  // times the anchor's.
  template <typename Number>
  [[nodiscard]] static Box DecodeBox(const Anchor& anchor, const Number* values) {
    const auto double_sigmoid = [&](int index) { return 2 * Sigmoid(values[index]); };
    const cv::Size2d shape = GetAnchorSizePx(anchor.level, anchor.shape);
    const cv::Point2d center(anchor.cell.x + double_sigmoid(0) - 0.5,
                             anchor.cell.y + double_sigmoid(1) - 0.5);
    return MakeCenteredBox(center * GetStridePx(anchor.level),
                           {shape.width * std::pow(double_sigmoid(2), 2),
                            shape.height * std::pow(double_sigmoid(3), 2)});
  }
};

// Reads all three feature maps.
extern const BoxHead kAnchorHead;

}  // namespace vinea
