#include "vinea/report/row_plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "vinea/report/axis.h"

namespace vinea {
namespace {

// The plots' sizes in the templates.
constexpr double kWidthPx = 800;
constexpr double kMapHeightPx = 200;
// In row distances. A strip is a multiple of this long.
constexpr double kStripLength = 10;
constexpr double kMaxStripCount = 20;
// Bunches that are further from the path are drawn at the edge.
constexpr double kMaxDepth = 5;

std::string FormatPixels(double value) { return fmt::format("{:.1f}", value); }

// One stretch of the row.
struct Strip {
  struct Marker {
    cv::Point3d position;
    // 0 for a bunch in a background row.
    int id = 0;
  };
  std::vector<std::vector<cv::Point3d>> path;
  std::vector<Marker> markers;
};

nlohmann::json LayOutStrip(const Strip& strip, double min_x, double max_x) {
  double min_depth = 0;
  for (const auto& segment : strip.path) {
    for (const cv::Point3d& point : segment) min_depth = std::min(min_depth, point.y);
  }
  double max_depth = 1;
  for (const Strip::Marker& marker : strip.markers) {
    min_depth = std::min(min_depth, marker.position.y);
    max_depth = std::max(max_depth, marker.position.y);
  }
  max_depth = std::min(max_depth, min_depth + kMaxDepth);
  const Axis along = Axis::MakeExact(min_x, max_x, kWidthPx);
  const Axis depth = Axis::MakeExact(min_depth, max_depth, kMapHeightPx);
  const auto format_y = [&](double y) {
    return FormatPixels(-depth.ToPixels(std::min(y, max_depth)));
  };

  std::string path;
  for (const auto& segment : strip.path) {
    char command = 'M';
    for (const cv::Point3d& point : segment) {
      path += std::exchange(command, 'L') + FormatPixels(along.ToPixels(point.x)) + " " +
              format_y(point.y);
    }
  }
  nlohmann::json markers = nlohmann::json::array();
  for (const Strip::Marker& marker : strip.markers) {
    markers.push_back({{"x", FormatPixels(along.ToPixels(marker.position.x))},
                       {"y", format_y(marker.position.y)},
                       {"id", marker.id}});
  }
  return {{"x_ticks", along.LayOutTicks()},
          {"y_ticks", depth.LayOutTicks()},
          {"path", path},
          {"marks", std::move(markers)}};
}

}  // namespace

nlohmann::json LayOutSideView(const CountResult& result) {
  constexpr double kMaxBinCount = 24;
  const bool is_metric = result.meters_per_unit && result.length_m;
  std::vector<std::pair<int, cv::Point2d>> points;
  for (const BunchRecord& bunch : result.bunches) {
    const auto& position = bunch.measurements.position;
    if (position)
      points.emplace_back(
          bunch.id, cv::Point2d(bunch.measurements.along_m.value_or(position->x), position->z));
  }
  if (points.empty()) return {{"dots", nlohmann::json::array()}};
  const auto [left, right] =
      std::ranges::minmax(points, {}, [](const auto& entry) { return entry.second.x; });
  const auto [bottom, top] =
      std::ranges::minmax(points, {}, [](const auto& entry) { return entry.second.y; });
  const double extent = right.second.x - left.second.x;
  const double bin_width = std::max(1.0, std::ceil(extent / kMaxBinCount));
  const double start = bin_width * std::floor(left.second.x / bin_width);
  std::vector<int> counts(static_cast<size_t>((right.second.x - start) / bin_width) + 1);
  const Axis along =
      Axis::MakeExact(start, start + bin_width * static_cast<double>(counts.size()), 100);
  const Axis height = Axis::MakeExact(bottom.second.y, top.second.y, 100);

  nlohmann::json dots = nlohmann::json::array();
  for (const auto& [id, point] : points) {
    ++counts.at(static_cast<size_t>((point.x - start) / bin_width));
    dots.push_back({{"id", id},
                    {"x", FormatPixels(along.ToPixels(point.x))},
                    {"y", FormatPixels(100 - height.ToPixels(point.y))}});
  }
  const double max_count = std::ranges::max(counts);
  nlohmann::json bins = nlohmann::json::array();
  for (const int count : counts) {
    bins.push_back({{"height", FormatPixels(100 * count / max_count)},
                    {"text", fmt::format("{:.0f}", count / bin_width)}});
  }
  return {{"dots", std::move(dots)},
          {"bins", std::move(bins)},
          {"ticks", along.LayOutTicks()},
          {"is_metric", is_metric},
          {"radius", points.size() > 400   ? 2
                     : points.size() > 100 ? 4
                                           : 6},
          {"unplaced", result.bunches.size() - points.size()}};
}

nlohmann::json LayOutRowMap(const CountResult& result) {
  std::vector<Strip::Marker> markers;
  for (const BunchRecord& bunch : result.background_bunches) {
    if (const auto& position = bunch.measurements.position) markers.push_back({*position, 0});
  }
  for (const BunchRecord& bunch : result.bunches) {
    if (const auto& position = bunch.measurements.position)
      markers.push_back({*position, bunch.id});
  }
  double min_x = 0;
  double max_x = 0;
  const auto extend_range = [&](const cv::Point3d& point) {
    min_x = std::min(min_x, point.x);
    max_x = std::max(max_x, point.x);
  };
  for (const auto& segment : result.camera_path) std::ranges::for_each(segment, extend_range);
  for (const Strip::Marker& marker : markers) extend_range(marker.position);

  // The first and the last strip also include points slightly outside their range.
  const double length =
      kStripLength * std::max(1.0, std::ceil(max_x / kStripLength / kMaxStripCount));
  std::vector<Strip> strips(result.camera_path.empty() ? 0
                                                       : std::max(1, cvCeil(max_x / length - 0.2)));
  const auto get_strip = [&](const cv::Point3d& point) -> Strip& {
    return strips[std::clamp(cvFloor(point.x / length), 0, static_cast<int>(strips.size()) - 1)];
  };
  if (strips.empty()) markers.clear();
  for (const Strip::Marker& marker : markers) get_strip(marker.position).markers.push_back(marker);
  for (const auto& segment : result.camera_path) {
    const Strip* last = nullptr;
    for (const cv::Point3d& point : segment) {
      Strip& strip = get_strip(point);
      if (std::exchange(last, &strip) != &strip) strip.path.emplace_back();
      strip.path.back().push_back(point);
    }
  }

  nlohmann::json strip_layouts = nlohmann::json::array();
  for (size_t i = 0; i < strips.size(); ++i) {
    const double start = length * static_cast<double>(i);
    const double end = strips.size() == 1 ? max_x : start + length;
    strip_layouts.push_back(LayOutStrip(strips[i], i == 0 ? min_x : start,
                                        i + 1 == strips.size() ? std::max(end, max_x) : end));
  }
  return {{"strips", std::move(strip_layouts)}, {"pieces", result.camera_path.size()}};
}

nlohmann::json LayOutTrajectories(std::span<const Track> tracks, double duration_s) {
  // Integer ticks need a range of at least five.
  const auto row_count = static_cast<double>(std::max<size_t>(tracks.size(), 5));
  const double height = std::clamp(8 * row_count, 100.0, 400.0);
  const Axis time = Axis::MakeExact(0, duration_s, kWidthPx);
  const Axis bunch = Axis::MakeExact(0, row_count, height);
  // A gap narrower than this would not show.
  constexpr double kMinGapPx = 1;
  std::string path;
  for (const Track& track : tracks) {
    for (size_t first = 0, last = 0; first < track.boxes.size(); first = ++last) {
      const auto x = [&](size_t i) { return time.ToPixels(track.boxes[i].time_s); };
      while (last + 1 < track.boxes.size() &&
             (track.boxes[last + 1].frame == track.boxes[last].frame + 1 ||
              x(last + 1) - x(last) < kMinGapPx)) {
        ++last;
      }
      path += fmt::format("M{} {}H{}", FormatPixels(x(first)),
                          FormatPixels(-bunch.ToPixels(track.id)), FormatPixels(x(last)));
    }
  }
  return {{"x_ticks", time.LayOutTicks()},
          {"y_ticks", bunch.LayOutTicks()},
          {"height", height},
          {"stroke", FormatPixels(std::clamp(0.5 * height / row_count, 1.0, 4.0))},
          {"path", path}};
}

}  // namespace vinea
