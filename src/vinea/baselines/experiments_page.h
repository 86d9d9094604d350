#pragma once

#include <span>
#include <string>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/report/line_chart.h"

namespace vinea {

struct ResultRow {
  // The evaluated configuration.
  std::string name;
  std::vector<double> values;
};

struct TrajectoryPlot {
  std::string name;
  std::vector<Track> tracks;
  double duration_s = 0;
};

struct ExperimentResult {
  int number = 0;
  std::string title;
  // How the data differs from the paper's.
  std::string note;
  // Of each row's values.
  std::vector<std::string> columns;
  std::vector<ResultRow> rows;
  std::vector<LineChart> charts;
  std::vector<TrajectoryPlot> plots;
};

[[nodiscard]] std::string RenderExperimentsPage(const std::string& budget,
                                                std::span<const ExperimentResult> experiments);

[[nodiscard]] std::string FormatExperimentCsv(const ExperimentResult& experiment);

}  // namespace vinea
