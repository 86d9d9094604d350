#pragma once

#include <nlohmann/json_fwd.hpp>
#include <opencv2/core/types.hpp>
#include <span>
#include <string>
#include <vector>

namespace vinea {

struct ChartLine {
  // For the legend; may be empty.
  std::string name;
  std::vector<cv::Point2d> points;
};

struct LineChart {
  std::string x_label;
  std::string y_label;
  std::vector<ChartLine> lines;
};

// The chart as a page's data, with round axes that include 0. Points that are not finite are left
// out. A template draws it as SVG with: {% set chart = NAME %}{% include "chart.html" %}
[[nodiscard]] nlohmann::json LayOutChart(const LineChart& chart);

// The loss by step, as means over windows of steps.
[[nodiscard]] std::vector<cv::Point2d> SmoothLossCurve(std::span<const float> losses);

}  // namespace vinea
