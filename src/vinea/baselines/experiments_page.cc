#include "vinea/baselines/experiments_page.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "vinea/report/page.h"
#include "vinea/report/row_plots.h"

namespace vinea {
namespace {

using nlohmann::json;

// Integer values, such as counts, have no decimals.
std::vector<std::string> FormatCells(const ResultRow& row) {
  std::vector<std::string> texts(row.values.size());
  std::ranges::transform(row.values, texts.begin(), [](double value) {
    return fmt::format("{:.{}f}", value, value == std::round(value) ? 0 : 1);
  });
  return texts;
}

json MakeSectionJson(const ExperimentResult& experiment) {
  json section = {{"number", experiment.number}, {"title", experiment.title},
                  {"note", experiment.note},     {"columns", experiment.columns},
                  {"charts", json::array()},     {"plots", json::array()}};
  for (const ResultRow& row : experiment.rows) {
    section["rows"].push_back({{"name", row.name}, {"cells", FormatCells(row)}});
  }
  for (const LineChart& chart : experiment.charts) section["charts"].push_back(LayOutChart(chart));
  for (const TrajectoryPlot& plot : experiment.plots) {
    section["plots"].push_back(LayOutTrajectories(plot.tracks, plot.duration_s));
    section["plots"].back()["name"] = plot.name;
  }
  return section;
}

}  // namespace

std::string RenderExperimentsPage(const std::string& budget,
                                  std::span<const ExperimentResult> experiments) {
  json sections = json::array();
  for (const ExperimentResult& experiment : experiments)
    sections.push_back(MakeSectionJson(experiment));
  return RenderPage("experiments.html",
                    {{"title", "Experiments"}, {"budget", budget}, {"experiments", sections}});
}

std::string FormatExperimentCsv(const ExperimentResult& experiment) {
  std::string csv = fmt::format("run,{}\n", fmt::join(experiment.columns, ","));
  for (const ResultRow& row : experiment.rows) {
    csv += fmt::format("\"{}\",{}\n", row.name, fmt::join(FormatCells(row), ","));
  }
  return csv;
}

}  // namespace vinea
