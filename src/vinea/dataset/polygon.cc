#include "vinea/dataset/polygon.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace vinea {
namespace {

// COCO rasterizes outlines on a grid that is upsampled by this factor.
constexpr int kUpsampleFactor = 5;

// Outlines lie this far inside the pixels' edges, so that tools which sample pixel centers (COCO)
// and tools which round vertices down and fill the outline too (Ultralytics) get the same pixels.
constexpr double kInsetPx = 0.004;

// COCO's rounding, which goes towards zero for negative values.
int RoundAsCoco(double value) {
  const double shifted = value + 0.5;
  return static_cast<int>(shifted);
}

// Adds the pixel indices at which the line from `a` to `b`, on the upsampled grid, crosses a
// column's center.
void AddCrossings(cv::Point a, cv::Point b, cv::Size size, std::vector<uint32_t>& changes) {
  // The line goes from upsampled column `x` to the next, at the upsampled row `y`.
  const auto add_crossing = [&](int x, int y) {
    if (x % kUpsampleFactor != kUpsampleFactor / 2 || x / kUpsampleFactor >= size.width) return;
    const int row = std::min((std::max(y, 0) + kUpsampleFactor / 2) / kUpsampleFactor, size.height);
    changes.push_back(static_cast<uint32_t>(int64_t{x / kUpsampleFactor} * size.height + row));
  };
  if (a.x == b.x) return;
  if (std::abs(b.x - a.x) >= std::abs(b.y - a.y)) {
    if (a.x > b.x) std::swap(a, b);
    const double slope = 1.0 * (b.y - a.y) / (b.x - a.x);
    const auto compute_y = [&](int x) { return RoundAsCoco(a.y + slope * (x - a.x)); };
    const int first = (std::max(a.x, 0) + kUpsampleFactor / 2) / kUpsampleFactor * kUpsampleFactor +
                      kUpsampleFactor / 2;
    for (int x = first; x < std::min(b.x, size.width * kUpsampleFactor); x += kUpsampleFactor) {
      add_crossing(x, std::min(compute_y(x), compute_y(x + 1)));
    }
  } else {
    if (a.y > b.y) std::swap(a, b);
    const double slope = 1.0 * (b.x - a.x) / (b.y - a.y);
    for (int y = a.y, x = RoundAsCoco(a.x); y < b.y; ++y) {
      const int next = RoundAsCoco(a.x + slope * (y + 1 - a.y));
      if (next != x) add_crossing(std::min(x, next), y);
      x = next;
    }
  }
}

// Traces the pixel edges, with the instance on the right, from the top edge of `start`. Marks in
// `visited` the pixels whose top edge it traverses.
Polygon TraceOutline(const cv::Mat1b& pixels, cv::Point start, cv::Mat1b& visited) {
  const cv::Point east(1, 0);
  Polygon outline;
  cv::Point pixel = start;
  cv::Point direction = east;
  do {
    if (direction == east) visited(pixel) = 1;
    const cv::Point left(direction.y, -direction.x);
    const auto add_corner = [&](cv::Point corner_pixel, cv::Point corner_direction) {
      outline.push_back(cv::Point2d(corner_pixel) + cv::Point2d(0.5, 0.5) +
                        cv::Point2d(corner_direction) * (0.5 - kInsetPx));
    };
    if (pixels(pixel + direction) == 0) {
      add_corner(pixel, direction + left);
      direction = -left;
    } else if (pixels(pixel + direction + left) != 0) {
      add_corner(pixel + direction, left - direction);
      pixel += direction + left;
      direction = left;
    } else {
      pixel += direction;
    }
  } while (pixel != start || direction != east);
  return outline;
}

// Splices `outline` into `joined` near their closest points, with a zero-width bridge.
void SpliceOutline(Polygon& joined, Polygon outline) {
  // Subsampling bounds the time for long outlines; any bridge gives the same pixels.
  const size_t joined_step = 1 + joined.size() / 2048;
  const size_t outline_step = 1 + outline.size() / 256;
  double min_squared_distance = std::numeric_limits<double>::max();
  std::pair<size_t, size_t> bridge_indices;
  for (size_t i = 0; i < joined.size(); i += joined_step) {
    for (size_t j = 0; j < outline.size(); j += outline_step) {
      const cv::Point2d gap = joined[i] - outline[j];
      if (gap.dot(gap) >= min_squared_distance) continue;
      min_squared_distance = gap.dot(gap);
      bridge_indices = {i, j};
    }
  }
  std::ranges::rotate(outline, outline.begin() + static_cast<ptrdiff_t>(bridge_indices.second));
  outline.insert(outline.end(), {outline.front(), joined[bridge_indices.first]});
  joined.insert(joined.begin() + static_cast<ptrdiff_t>(bridge_indices.first + 1), outline.begin(),
                outline.end());
}

}  // namespace

Mask FillPolygon(std::span<const cv::Point2d> polygon, cv::Size size) {
  const auto upsample_point = [](cv::Point2d point) {
    return cv::Point(RoundAsCoco(kUpsampleFactor * point.x),
                     RoundAsCoco(kUpsampleFactor * point.y));
  };
  // An outline crosses most of its columns twice.
  std::vector<uint32_t> changes;
  changes.reserve(2 * std::min(cvCeil(ComputePolygonBounds(polygon).width), size.width) + 3);
  for (size_t i = 0; i < polygon.size(); ++i) {
    AddCrossings(upsample_point(polygon[i]), upsample_point(polygon[(i + 1) % polygon.size()]),
                 size, changes);
  }
  return MakeMaskFromTransitions(std::move(changes), size);
}

Mask FillBox(const Box& box, cv::Size size) {
  const std::array<cv::Point2d, 4> corners = {box.tl(), cv::Point2d(box.x, box.br().y), box.br(),
                                              cv::Point2d(box.br().x, box.y)};
  return FillPolygon(corners, size);
}

Box ComputePolygonBounds(std::span<const cv::Point2d> polygon) {
  if (polygon.empty()) return {};
  const auto [left, right] = std::ranges::minmax(polygon, {}, &cv::Point2d::x);
  const auto [top, bottom] = std::ranges::minmax(polygon, {}, &cv::Point2d::y);
  return {left.x, top.y, right.x - left.x, bottom.y - top.y};
}

Polygon TraceMask(const Mask& mask) {
  const cv::Rect bounds = ComputeMaskBounds(mask);
  const cv::Rect region(bounds.x - 1, bounds.y - 1, bounds.width + 2, bounds.height + 2);
  const cv::Mat1b pixels = DecodeMask(mask, region);
  cv::Mat1b visited = cv::Mat1b::zeros(region.size());
  Polygon joined;
  for (int y = 1; y < pixels.rows; ++y) {
    for (int x = 1; x < pixels.cols; ++x) {
      if (pixels(y, x) == 0 || pixels(y - 1, x) != 0 || visited(y, x) != 0) continue;
      Polygon outline = TraceOutline(pixels, {x, y}, visited);
      if (joined.empty()) {
        joined = std::move(outline);
      } else {
        SpliceOutline(joined, std::move(outline));
      }
    }
  }
  for (cv::Point2d& point : joined) point += cv::Point2d(region.tl());
  return joined;
}

}  // namespace vinea
