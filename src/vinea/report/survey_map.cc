#include "vinea/report/survey_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "vinea/core/box.h"
#include "vinea/survey/samples.h"
#include "vinea/survey/stretch_groups.h"

namespace vinea {
namespace {

using Json = nlohmann::json;

// The template's viewBox, and the part of it that the dots may occupy.
const Box kView(0, 0, 480, 300);
const Box kPlotArea(44, 36, 392, 214);
constexpr int kColorClassCount = 5;

struct Dot {
  size_t block_index = 0;
  // In meters east and south of the first dot, and later in the viewBox.
  cv::Point2d point;
  double bunches_per_m = 0;
  std::string row;
};

// The equirectangular projection of the WGS 84 ellipsoid, which is accurate over a farm.
cv::Point2d ProjectToMeters(GeoPosition position, GeoPosition origin) {
  const double latitude = origin.latitude * std::numbers::pi / 180;
  return {std::remainder(position.longitude - origin.longitude, 360) *
              (111'413 * std::cos(latitude) - 94 * std::cos(3 * latitude)),
          (origin.latitude - position.latitude) * (111'133 - 560 * std::cos(2 * latitude))};
}

std::vector<Dot> CollectDots(const SurveySheet& sheet) {
  std::vector<Dot> dots;
  std::optional<GeoPosition> origin;
  for (size_t block_index = 0; block_index < sheet.blocks.size(); ++block_index) {
    const Block& block = sheet.blocks[block_index];
    const std::vector<StretchGroup> groups = GroupByStretch(block);
    const std::vector<StretchSample> samples = CollectSamples(block, nullptr);
    for (size_t i = 0; i < groups.size(); ++i) {
      for (const size_t index : groups[i]) {
        const FilmedStretch& pass = block.stretches[index];
        const std::optional<double> count = samples[i].count;
        if (!pass.position || !count) continue;
        if (!origin) origin = pass.position;
        dots.push_back({block_index, ProjectToMeters(*pass.position, *origin),
                        *count / samples[i].length_m, pass.row});
        break;
      }
    }
  }
  return dots;
}

// Scales the dots into kPlotArea, and returns the viewBox units per meter.
double FitDots(std::span<Dot> dots) {
  // A phone's position is good to a few meters.
  constexpr double kMinExtentM = 30;
  const auto [west, east] =
      std::ranges::minmax(dots, {}, [](const Dot& dot) { return dot.point.x; });
  const auto [north, south] =
      std::ranges::minmax(dots, {}, [](const Dot& dot) { return dot.point.y; });
  const Box extent(cv::Point2d(west.point.x, north.point.y),
                   cv::Point2d(east.point.x, south.point.y));
  const double scale = std::min(kPlotArea.width / std::max(extent.width, kMinExtentM),
                                kPlotArea.height / std::max(extent.height, kMinExtentM));
  for (Dot& dot : dots) dot.point = GetCenter(kPlotArea) + scale * (dot.point - GetCenter(extent));
  return scale;
}

// Puts each block's name at the free position nearest to its dots' centroid, among the positions
// beside the dots. A name that has none is omitted.
Json LayOutLabels(const SurveySheet& sheet, std::span<const Dot> dots, double radius) {
  // An upper bound for the template's font.
  constexpr double kCharacterWidth = 8;
  constexpr double kLineHeight = 16;
  constexpr size_t kMaxCandidateDotCount = 100;
  std::vector<Box> occupied = {{0, 262, 200, 38}, {444, 0, 36, 48}};
  for (const Dot& dot : dots)
    occupied.push_back(MakeCenteredBox(dot.point, {2 * radius, 2 * radius}));
  Json labels = Json::array();
  for (size_t block_index = 0; block_index < sheet.blocks.size(); ++block_index) {
    const std::string& name = sheet.blocks[block_index].name;
    const cv::Size2d size(kCharacterWidth * static_cast<double>(name.size()) + 4, kLineHeight);
    const cv::Point2d step(size.width / 2 + radius + 2, size.height / 2 + radius + 2);
    const auto block_dots = std::ranges::equal_range(dots, block_index, {}, &Dot::block_index);
    cv::Point2d centroid;
    std::vector<cv::Point2d> candidates;
    for (const Dot& dot : block_dots) {
      centroid += dot.point / static_cast<double>(block_dots.size());
      if (candidates.size() >= 4 * kMaxCandidateDotCount) continue;
      for (const cv::Point2d offset :
           {cv::Point2d(0, -step.y), {0, step.y}, {step.x, 0}, {-step.x, 0}})
        candidates.push_back(dot.point + offset);
    }
    std::ranges::stable_sort(candidates, {},
                             [&](cv::Point2d point) { return cv::norm(point - centroid); });
    for (const cv::Point2d point : candidates) {
      const Box box = MakeCenteredBox(point, size);
      const auto overlaps = [&](const Box& other) {
        return ComputeIntersectionArea(box, other) > 0;
      };
      if (!kView.contains(box.tl()) || !kView.contains(box.br()) ||
          std::ranges::any_of(occupied, overlaps))
        continue;
      occupied.push_back(box);
      labels.push_back({{"x", cvRound(point.x)}, {"y", cvRound(point.y)}, {"text", name}});
      break;
    }
  }
  return labels;
}

// Each block's convex hull.
Json LayOutOutlines(size_t block_count, std::span<const Dot> dots) {
  Json outlines = Json::array();
  for (size_t block_index = 0; block_index < block_count; ++block_index) {
    std::vector<cv::Point> points;
    for (const Dot& dot : std::ranges::equal_range(dots, block_index, {}, &Dot::block_index))
      points.emplace_back(dot.point);
    if (points.empty()) continue;
    std::vector<cv::Point> hull;
    cv::convexHull(points, hull);
    std::string path;
    for (const cv::Point point : hull)
      path += fmt::format("{}{} {}", path.empty() ? 'M' : 'L', point.x, point.y);
    outlines.push_back(path + "z");
  }
  return outlines;
}

// The longest round length of at most a quarter of the map's width.
Json LayOutScaleBar(double scale) {
  const double max_length_m = kView.width / 4 / scale;
  const double power = std::pow(10, std::floor(std::log10(max_length_m)));
  const double length_m = power * (max_length_m >= 5 * power   ? 5
                                   : max_length_m >= 2 * power ? 2
                                                               : 1);
  return {{"width", fmt::format("{:.1f}", length_m * scale)},
          {"text", length_m < 1000 ? fmt::format("{:g} m", length_m)
                                   : fmt::format("{:g} km", length_m / 1000)}};
}

}  // namespace

Json LayOutSurveyMap(const SurveySheet& sheet) {
  std::vector<Dot> dots = CollectDots(sheet);
  if (dots.empty()) return {{"dots", Json::array()}};
  const double scale = FitDots(dots);
  const double radius = std::clamp(50 / std::sqrt(dots.size()), 3.0, 7.0);
  // The classes have a round width, so that the legend is exact.
  const auto [sparsest, densest] = std::ranges::minmax(dots, {}, &Dot::bunches_per_m);
  double step = 0.1;
  const auto get_first_index = [&] { return std::floor(sparsest.bunches_per_m / step); };
  while ((get_first_index() + kColorClassCount) * step <= densest.bunches_per_m)
    step += step < 0.45 ? 0.1 : step < 2.9 ? 0.5 : 1;
  Json legend = Json::array();
  for (int i = 0; i <= kColorClassCount; ++i)
    legend.push_back(fmt::format("{:g}", (get_first_index() + i) * step));
  Json markers = Json::array();
  for (const Dot& dot : dots) {
    markers.push_back(
        {{"x", fmt::format("{:.1f}", dot.point.x)},
         {"y", fmt::format("{:.1f}", dot.point.y)},
         {"color",
          std::min(cvFloor(dot.bunches_per_m / step - get_first_index()), kColorClassCount - 1)},
         {"title", fmt::format("{} {}: {:.1f} bunches a metre", sheet.blocks[dot.block_index].name,
                               dot.row, dot.bunches_per_m)}});
  }
  return {{"dots", std::move(markers)},
          {"radius", radius},
          {"outlines", LayOutOutlines(sheet.blocks.size(), dots)},
          {"labels", LayOutLabels(sheet, dots, radius)},
          {"scale", LayOutScaleBar(scale)},
          {"legend", std::move(legend)}};
}

}  // namespace vinea
