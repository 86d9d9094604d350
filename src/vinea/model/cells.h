#pragma once

#include <algorithm>
#include <cmath>
#include <opencv2/core/types.hpp>

#include "vinea/core/box.h"

namespace vinea {

// Output layout of the anchor-free head. Each feature map position predicts for 2x2 cells, which
// separates close neighbors without the cost of a finer map. A cell holds the logarithms of its
// distances to a box's left, top, right and bottom sides, then one logit for each class.
struct CellGrid {
  static constexpr int kCellsPerPosition = 4;
  static constexpr int kSides = 4;
  // Distances are in units of this many strides, so that an untrained network predicts boxes of a
  // typical size.
  static constexpr int kUnitStrides = 2;
  static constexpr float kMaxLogDistance = 4;

  cv::Size input_px;
  int stride_px = 0;
  int class_count = 0;

  [[nodiscard]] int GetCellCount() const {
    return kCellsPerPosition * (input_px.width / stride_px) * (input_px.height / stride_px);
  }
  [[nodiscard]] int GetValuesPerCell() const { return kSides + class_count; }
  [[nodiscard]] double GetUnitPx() const { return kUnitStrides * stride_px; }

  [[nodiscard]] cv::Point2d GetCenter(int cell) const {
    const int position = cell / kCellsPerPosition;
    const int columns = input_px.width / stride_px;
    const int column = 2 * (position % columns) + cell % 2;
    const int row = 2 * (position / columns) + cell / 2 % 2;
    return cv::Point2d(column + 0.5, row + 0.5) * (stride_px / 2.0);
  }

  // `values` are those of the cell.
  [[nodiscard]] Box DecodeBox(int cell, const float* values) const {
    const auto decode_distance = [&](int index) {
      return GetUnitPx() * std::exp(std::min(values[index], kMaxLogDistance));
    };
    const cv::Point2d center = GetCenter(cell);
    return {center - cv::Point2d(decode_distance(0), decode_distance(1)),
            center + cv::Point2d(decode_distance(2), decode_distance(3))};
  }
};

}  // namespace vinea
