#include "vinea/report/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "vinea/report/axis.h"

namespace vinea {
namespace {

// The plot's size in templates/chart.html.
constexpr double kWidthPx = 340;
constexpr double kHeightPx = 180;

}  // namespace

nlohmann::json LayOutChart(const LineChart& chart) {
  std::vector<ChartLine> lines = chart.lines;
  cv::Point2d low;
  cv::Point2d high;
  for (ChartLine& line : lines) {
    std::erase_if(line.points, [](cv::Point2d point) { return !std::isfinite(point.x + point.y); });
    for (const cv::Point2d point : line.points) {
      low = {std::min(low.x, point.x), std::min(low.y, point.y)};
      high = {std::max(high.x, point.x), std::max(high.y, point.y)};
    }
  }
  const Axis x(low.x, high.x, kWidthPx);
  const Axis y(low.y, high.y, kHeightPx);
  nlohmann::json paths = nlohmann::json::array();
  for (const ChartLine& line : lines) {
    std::string points;
    for (const cv::Point2d point : line.points) {
      points += fmt::format("{:.1f},{:.1f} ", x.ToPixels(point.x), y.ToPixels(point.y));
    }
    paths.push_back({{"name", line.name}, {"points", points}});
  }
  return {{"x_label", chart.x_label},
          {"y_label", chart.y_label},
          {"x_ticks", x.LayOutTicks()},
          {"y_ticks", y.LayOutTicks()},
          {"lines", paths}};
}

std::vector<cv::Point2d> SmoothLossCurve(std::span<const float> losses) {
  constexpr size_t kCurvePointCount = 60;
  const size_t window = std::max<size_t>(1, losses.size() / kCurvePointCount);
  std::vector<cv::Point2d> curve;
  for (size_t end = window; end <= losses.size(); end += window) {
    const auto window_losses = losses.subspan(end - window, window);
    curve.emplace_back(
        static_cast<double>(end),
        std::reduce(window_losses.begin(), window_losses.end(), 0.0) / static_cast<double>(window));
  }
  return curve;
}

}  // namespace vinea
