#include "vinea/count/metric_scale.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <opencv2/imgproc.hpp>

namespace vinea {
namespace {

// Of the stretch's camera travel. The rest is assumed to cover as much row for each unit of travel.
constexpr double kMinPosedFraction = 0.5;
// In the map's unit. A shorter path is a pan or a step, whose length is mostly noise.
constexpr double kMinPathExtent = 0.2;

// The camera's path within a stretch.
struct StretchPath {
  double min_x = std::numeric_limits<double>::infinity();
  double max_x = -std::numeric_limits<double>::infinity();
  // Element i is the travel that has no poses, from the stretch's start up to frame i + 1.
  std::vector<double> unposed_travel;
  double travel = 0;
};

// For each frame, the camera's x and its polyline's index; nullopt outside the polylines.
std::vector<std::optional<std::pair<double, size_t>>> InterpolateCameraX(
    const TrackingResult& tracked) {
  std::vector<std::optional<std::pair<double, size_t>>> positions(tracked.frames.size());
  auto frame_numbers = tracked.camera_path_frames.begin();
  for (size_t index = 0; index < tracked.camera_path.size(); ++index) {
    const std::vector<cv::Point3d>& polyline = tracked.camera_path[index];
    for (int i = 1; i < std::ssize(polyline); ++i) {
      const int from = frame_numbers[i - 1];
      const int to = frame_numbers[i];
      const double from_travel = tracked.frames[from - 1].travel;
      const double travel = tracked.frames[to - 1].travel - from_travel;
      for (int number = from; number <= to; ++number) {
        const double weight =
            travel > 0 ? (tracked.frames[number - 1].travel - from_travel) / travel : 0;
        positions[number - 1] = {std::lerp(polyline[i - 1].x, polyline[i].x, weight), index};
      }
    }
    frame_numbers += std::ssize(polyline);
  }
  return positions;
}

StretchPath MeasureStretchPath(const TrackingResult& tracked, double start_s, double end_s) {
  const auto positions = InterpolateCameraX(tracked);
  const std::vector<FrameRecord>& frames = tracked.frames;
  StretchPath path{.unposed_travel = std::vector<double>(frames.size())};
  for (size_t i = 1; i < frames.size(); ++i) {
    path.unposed_travel[i] = path.unposed_travel[i - 1];
    const double middle_s = std::midpoint(frames[i - 1].time_s, frames[i].time_s);
    if (middle_s < start_s || middle_s >= end_s) continue;
    const double travel = frames[i].travel - frames[i - 1].travel;
    path.travel += travel;
    const auto& from = positions[i - 1];
    const auto& to = positions[i];
    if (from && to && from->second == to->second) {
      path.min_x = std::min({path.min_x, from->first, to->first});
      path.max_x = std::max({path.max_x, from->first, to->first});
    } else {
      path.unposed_travel[i] += travel;
    }
  }
  return path;
}

// The extents of an outline along its principal axes, once its box has `box_size`: the width and
// then the length. Without an outline, those of the box.
cv::Size2d MeasureOutline(const std::vector<std::vector<cv::Point2f>>& outline,
                          cv::Size2d box_size) {
  std::vector<cv::Point2f> points;
  for (const std::vector<cv::Point2f>& polygon : outline) {
    for (const cv::Point2f& point : polygon) {
      points.emplace_back(cv::Point2d(point.x * box_size.width, point.y * box_size.height));
    }
  }
  cv::Size2d extents = box_size;
  if (points.size() >= 3) {
    std::vector<cv::Point2f> hull;
    cv::convexHull(points, hull);
    const cv::Moments moments = cv::moments(hull);
    const double angle = std::atan2(2 * moments.mu11, moments.mu20 - moments.mu02) / 2;
    const auto measure_extent = [&](cv::Point2d axis) {
      const auto project = [&](const cv::Point2f& point) { return axis.dot(point); };
      const auto [first, last] = std::ranges::minmax(hull, {}, project);
      return project(last) - project(first);
    };
    extents = {measure_extent({-std::sin(angle), std::cos(angle)}),
               measure_extent({std::cos(angle), std::sin(angle)})};
  }
  return {std::min(extents.width, extents.height), std::max(extents.width, extents.height)};
}

}  // namespace

void AddMetricMeasurements(const TrackingResult& tracked, CountResult& result) {
  if (!result.length_m) return;
  const StretchPath path = MeasureStretchPath(tracked, result.start_s.value_or(0),
                                              result.end_s.value_or(result.duration_s));
  const double posed_fraction = path.travel > 0 ? 1 - path.unposed_travel.back() / path.travel : 0;
  if (posed_fraction < kMinPosedFraction || path.max_x - path.min_x < kMinPathExtent) {
    result.warnings.emplace_back(
        "Too little of the walk has camera poses to scale it to the stretch's length, so the "
        "bunches have no sizes.");
    return;
  }
  const double meters_per_unit = posed_fraction * *result.length_m / (path.max_x - path.min_x);
  result.meters_per_unit = meters_per_unit;
  for (size_t i = 0; i < result.bunches.size(); ++i) {
    BunchRecord& bunch = result.bunches[i];
    BunchMeasurements& measured = bunch.measurements;
    if (!measured.position) continue;
    // The map has no gap between two submaps.
    const double gap_m =
        *result.length_m * path.unposed_travel.at(bunch.frame_number - 1) / path.travel;
    measured.along_m = meters_per_unit * (measured.position->x - path.min_x) + gap_m;
    const cv::Size2d size_cm =
        MeasureOutline(bunch.outline, tracked.counted[i].map_size * (100 * meters_per_unit));
    measured.length_cm = size_cm.height;
    measured.width_cm = size_cm.width;
  }
}

}  // namespace vinea
