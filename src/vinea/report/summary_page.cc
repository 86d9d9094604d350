#include "vinea/report/summary_page.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "vinea/report/axis.h"
#include "vinea/report/page.h"
#include "vinea/report/survey_map.h"
#include "vinea/survey/estimate_text.h"

namespace vinea {
namespace {

using Json = nlohmann::json;

Json LayOutText(const FormattedEstimate& text) {
  return {{"text", text.value}, {"unit", text.unit}, {"range", text.range}};
}

// In tonnes if the survey's total is at least one, so that the page has one unit of mass.
template <typename Estimate>
FormattedEstimate FormatAmount(const Estimate& estimate, const YieldEstimate& survey) {
  constexpr double kKgPerTonne = 1000;
  if (!estimate.yield_kg || survey.yield_kg.value_or(Quantity()).value < kKgPerTonne)
    return FormatEstimate(estimate);
  return FormatQuantity(*estimate.yield_kg / kKgPerTonne, "tonnes");
}

Json LayOutTotals(const YieldEstimate& estimate) {
  Json totals = Json::array({LayOutText(FormatAmount(estimate, estimate))});
  for (const FormattedEstimate& text : FormatUnitYields(estimate))
    totals.push_back(LayOutText(text));
  if (estimate.yield_kg && totals.size() < 4)
    totals.push_back(LayOutText(FormatQuantity(estimate.bunches, "bunches", true)));
  return totals;
}

// The bars show tonnes a hectare if every block with a yield has an area, and else the amounts.
Json LayOutBars(const SurveyResult& result) {
  const YieldEstimate& survey = result.estimate;
  const bool is_per_hectare = survey.unit_yields.yield_t_per_ha.has_value();
  const std::string unit = is_per_hectare ? "t/ha" : FormatAmount(survey, survey).unit;
  std::vector<FormattedEstimate> bars;
  double max_value = 0;
  for (const BlockEstimate& block : survey.blocks) {
    const FormattedEstimate& bar = bars.emplace_back(
        is_per_hectare && block.yield_kg ? FormatQuantity(block.unit_yields.yield_t_per_ha, unit)
                                         : FormatAmount(block, survey));
    if (bar.unit != unit) continue;
    // One very wide interval must not flatten the other bars.
    const double value = bar.quantity.value;
    max_value = std::max(
        max_value, std::clamp(bar.quantity.interval.value_or(Interval()).high, value, 2 * value));
  }
  const Axis axis(0, max_value, 100);
  const auto format_percent = [&](double value) {
    return fmt::format("{:.1f}", std::min(axis.ToPixels(value), 100.0));
  };
  Json rows = Json::array();
  for (size_t i = 0; i < bars.size(); ++i) {
    const BlockEstimate& estimate = survey.blocks[i];
    const std::optional<double> area_ha = result.sheet.blocks[i].area_ha;
    std::vector<std::string> facts;
    if (area_ha) facts.push_back(FormatRounded(*area_ha) + "\u00A0ha");
    std::vector<FormattedEstimate> others = FormatUnitYields(estimate);
    others.insert(others.begin(), FormatAmount(estimate, survey));
    for (const FormattedEstimate& other : others) {
      if (!other.value.empty() && other.unit != bars[i].unit)
        facts.push_back(other.value + "\u00A0" + other.unit);
    }
    const Interval interval = bars[i].quantity.interval.value_or(Interval());
    Json& row = rows.emplace_back(LayOutText(bars[i]));
    row.update({{"name", result.sheet.blocks[i].name},
                {"facts", fmt::to_string(fmt::join(facts, " \u00B7 "))},
                {"is_pooled", estimate.calibration_source == CalibrationSource::kPooled},
                {"has_bar", !unit.empty() && bars[i].unit == unit},
                {"value", format_percent(bars[i].quantity.value)},
                {"low", format_percent(interval.low)},
                {"high", format_percent(interval.high)},
                {"is_clipped", axis.ToPixels(interval.high) > 100}});
  }
  return {{"unit", unit}, {"rows", std::move(rows)}};
}

// All blocks share the bins, which cover nearly all values. The last bin includes the rest.
Json LayOutHistograms(std::span<const BunchDistributions> blocks,
                      std::vector<double> BunchDistributions::* member) {
  constexpr int kBinCount = 20;
  double max_value = 1;
  for (const BunchDistributions& block : blocks) {
    if (!(block.*member).empty())
      max_value = std::max(max_value, ComputeQuantile(block.*member, 0.98));
  }
  const Axis axis(0, max_value, 100);
  Json histograms = Json::array();
  for (const BunchDistributions& block : blocks) {
    const std::vector<double>& values = block.*member;
    std::array<int, kBinCount> counts{};
    for (const double value : values) {
      ++counts.at(static_cast<size_t>(
          std::clamp(axis.ToPixels(value) * kBinCount / 100, 0.0, kBinCount - 1.0)));
    }
    const double max_count = std::max(1, std::ranges::max(counts));
    std::string path;
    for (int bin = 0; bin < kBinCount; ++bin)
      path += fmt::format("M{} 1v-{:.3f}h.86V1z", bin, counts.at(bin) / max_count);
    histograms.push_back(
        {{"path", path},
         {"median", values.empty() ? "" : fmt::format("{:.0f}", ComputeQuantile(values, 0.5))}});
  }
  return {{"ticks", axis.LayOutTicks()}, {"blocks", std::move(histograms)}};
}

// The mean colors of equal groups by descending b*, which falls as dark grapes ripen.
Json LayOutColors(std::vector<cv::Vec3d> colors) {
  std::ranges::stable_sort(colors, std::greater(), [](const cv::Vec3d& color) { return color[2]; });
  const size_t group_count = std::min<size_t>(10, colors.size());
  Json swatches = Json::array();
  for (size_t group = 0; group < group_count; ++group) {
    const size_t begin = group * colors.size() / group_count;
    const size_t end = (group + 1) * colors.size() / group_count;
    cv::Vec3d mean;
    for (size_t i = begin; i < end; ++i) mean += colors[i] / static_cast<double>(end - begin);
    swatches.push_back(fmt::format("lab({:.0f} {:.0f} {:.0f})", mean[0], mean[1], mean[2]));
  }
  return swatches;
}

std::string FormatDateRange(const SurveySheet& sheet) {
  std::set<std::string> dates;
  for (const SurveySheet::Line& line : sheet.lines) dates.insert(sheet.At(line).date);
  dates.erase("");
  if (dates.size() < 2) return dates.empty() ? "" : *dates.begin();
  return fmt::format("{} to {}", *dates.begin(), *dates.rbegin());
}

}  // namespace

std::string RenderSummaryPage(const SurveyResult& result) {
  const YieldEstimate& estimate = result.estimate;
  int filmed_count = 0;
  int hand_counted_count = 0;
  int weighed_count = 0;
  for (const BlockEstimate& block : estimate.blocks) {
    filmed_count += block.filmed_sample_count;
    hand_counted_count += block.calibration_sample_count;
    weighed_count += block.mass_sample_count;
  }
  Json colors = Json::array();
  bool has_distributions = false;
  for (const BunchDistributions& block : result.distributions) {
    colors.push_back({{"count", std::max(block.colors_lab.size(), block.lengths_cm.size())},
                      {"swatches", LayOutColors(block.colors_lab)}});
    has_distributions |= !block.colors_lab.empty() || !block.lengths_cm.empty();
  }
  const auto covered_count =
      std::ranges::count_if(estimate.blocks, [&](const BlockEstimate& block) {
        return (estimate.yield_kg ? block.yield_kg : block.bunches).has_value();
      });
  const std::string kind = estimate.yield_kg ? "Harvest estimate" : "Bunch survey";
  const std::string farm = fmt::to_string(fmt::join(result.sheet.farm_names, ", "));
  return RenderPage(
      "summary.html",
      {{"title", farm.empty() ? kind : kind + " for " + farm},
       {"kind", kind},
       {"farm", farm},
       {"date", FormatDateRange(result.sheet)},
       {"totals", LayOutTotals(estimate)},
       {"covered_count", covered_count},
       {"is_pooled", std::ranges::contains(estimate.blocks, CalibrationSource::kPooled,
                                           &BlockEstimate::calibration_source)},
       {"bars", LayOutBars(result)},
       {"map", LayOutSurveyMap(result.sheet)},
       {"has_distributions", has_distributions},
       {"histograms",
        {LayOutHistograms(result.distributions, &BunchDistributions::lengths_cm),
         LayOutHistograms(result.distributions, &BunchDistributions::widths_cm)}},
       {"colors", std::move(colors)},
       {"filmed_count", filmed_count},
       {"hand_counted_count", hand_counted_count},
       {"weighed_count", weighed_count},
       {"unreadable_count", result.GetReadErrors().size()},
       {"remarks", result.sheet.warnings}});
}

}  // namespace vinea
