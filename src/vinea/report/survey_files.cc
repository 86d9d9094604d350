#include "vinea/report/survey_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/dataset/csv_row.h"
#include "vinea/report/summary_page.h"
#include "vinea/report/survey_page.h"
#include "vinea/survey/estimate_text.h"

namespace vinea {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

template <typename Number>
Json ToNullableJson(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json ToRoundedJson(std::optional<double> number) {
  return number ? Json(std::round(*number * 1e6) / 1e6) : Json();
}

// As NAME, NAME_low and NAME_high, each followed by `unit`.
void AddQuantity(Json& json, const std::string& name, const std::string& unit,
                 const std::optional<Quantity>& quantity) {
  const std::optional<Interval> interval = quantity ? quantity->interval : std::nullopt;
  json[name + unit] = quantity ? ToRoundedJson(quantity->value) : Json();
  json[name + "_low" + unit] = interval ? ToRoundedJson(interval->low) : Json();
  json[name + "_high" + unit] = interval ? ToRoundedJson(interval->high) : Json();
}

template <typename Estimate>
void AddQuantities(Json& json, const Estimate& estimate) {
  AddQuantity(json, "bunches", "", estimate.bunches);
  AddQuantity(json, "yield", "_kg", estimate.yield_kg);
  AddQuantity(json, "yield_t_per_ha", "", estimate.unit_yields.yield_t_per_ha);
  AddQuantity(json, "bunches_per_vine", "", estimate.unit_yields.bunches_per_vine);
  AddQuantity(json, "kg_per_vine", "", estimate.unit_yields.kg_per_vine);
}

Json SummarizeDistribution(const std::vector<double>& values) {
  if (values.empty()) return nullptr;
  Json json = {{"count", values.size()}};
  for (const int percent : {10, 25, 50, 75, 90}) {
    json[fmt::format("p{}", percent)] =
        std::round(10 * ComputeQuantile(values, percent / 100.0)) / 10;
  }
  return json;
}

Json ToJson(const BunchDistributions& distributions) {
  Json json = {{"length_cm", SummarizeDistribution(distributions.lengths_cm)},
               {"width_cm", SummarizeDistribution(distributions.widths_cm)}};
  for (const auto& [channel, name] : {std::pair(0, "lab_l"), {1, "lab_a"}, {2, "lab_b"}}) {
    std::vector<double> values;
    values.reserve(distributions.colors_lab.size());
    for (const cv::Vec3d& color : distributions.colors_lab) values.push_back(color[channel]);
    json[name] = SummarizeDistribution(values);
  }
  return json;
}

Json ToJson(const Block& block, const BlockEstimate& estimate) {
  Json json = {{"name", block.name}};
  AddQuantities(json, estimate);
  json.update({{"basis", GetName(estimate.calibration_source)},
               {"correction", ToRoundedJson(estimate.calibration_factor)},
               {"bunch_g", ToRoundedJson(estimate.bunch_g)},
               {"block_length_m", ToRoundedJson(block.length_m)},
               {"area_ha", ToRoundedJson(block.area_ha)},
               {"filmed_m", ToRoundedJson(estimate.filmed_m)},
               {"filmed", estimate.filmed_sample_count},
               {"hand_counted", estimate.calibration_sample_count},
               {"weighed", estimate.mass_sample_count},
               {"measure_next", nullptr},
               {"notes", GetEstimateNotes(estimate)}});
  if (estimate.recommendation) {
    json["measure_next"] = GetName(estimate.recommendation->measurement);
  } else if (!estimate.missing_measurements.empty()) {
    json["measure_next"] = GetName(estimate.missing_measurements.front());
  }
  return json;
}

// The columns of rows.csv for one of the sheet's lines.
Json MakeRowProperties(const SurveyResult& result, size_t index) {
  const SurveySheet::Line& line = result.sheet.lines[index];
  const FilmedStretch& stretch = result.sheet.At(line);
  const SurveyedVideo& video = result.videos[index];
  const std::optional<Tally>& tally = stretch.tally;
  return {
      {"block", result.sheet.blocks[line.block].name},
      {"row", stretch.row},
      {"video", stretch.video},
      {"length_m", stretch.length_m},
      {"count", tally ? Json(tally->GetEditedCount()) : Json()},
      {"uncorrected_count", tally ? Json(tally->raw_count) : Json()},
      {"count_per_m",
       tally ? Json(std::round(100 * tally->GetEditedCount() / stretch.length_m) / 100) : Json()},
      {"hand_count", ToNullableJson(stretch.hand_count)},
      {"bunch_g", ToNullableJson(stretch.bunch_g)},
      {"status", tally ? "counted" : "unreadable"},
      {"report", GetReportPath(video)},
      {"warnings",
       tally ? fmt::to_string(fmt::join(video.count.warnings, " ")) : video.count.read_error},
      {"stretch", stretch.stretch},
      {"side", stretch.side},
      {"start_s", ToNullableJson(stretch.start_s)},
      {"end_s", ToNullableJson(stretch.end_s)},
      {"date", stretch.date},
      {"latitude", stretch.position ? Json(stretch.position->latitude) : Json()},
      {"longitude", stretch.position ? Json(stretch.position->longitude) : Json()}};
}

std::string FormatRowsCsv(const SurveyResult& result) {
  std::string header;
  std::string lines;
  for (size_t i = 0; i < result.videos.size(); ++i) {
    const Json properties = MakeRowProperties(result, i);
    std::vector<std::string> names;
    std::vector<std::string> cells;
    for (const auto& [name, value] : properties.items()) {
      names.push_back(name);
      cells.push_back(value.is_null()     ? ""
                      : value.is_number() ? fmt::to_string(value.get<double>())
                      : name == "status"  ? value.get<std::string>()
                                          : FormatTextCell(value.get<std::string>()));
    }
    header = fmt::format("{}\n", fmt::join(names, ","));
    lines += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return header + lines;
}

// RFC 7946: the longitude comes first, and a feature without a position has a null geometry.
std::string FormatGeoJson(const SurveyResult& result) {
  Json features = Json::array();
  for (size_t i = 0; i < result.videos.size(); ++i) {
    Json geometry;
    if (const std::optional<GeoPosition>& position =
            result.sheet.At(result.sheet.lines[i]).position) {
      geometry = {{"type", "Point"}, {"coordinates", {position->longitude, position->latitude}}};
    }
    features.push_back({{"type", "Feature"},
                        {"geometry", std::move(geometry)},
                        {"properties", MakeRowProperties(result, i)}});
  }
  return DumpJson(Json{{"type", "FeatureCollection"}, {"features", std::move(features)}}, 2) + "\n";
}

std::string FormatSurveySummaryJson(const SurveyResult& result) {
  Json json = {{"format_version", kFormatVersion}, {"blocks", Json::array()}};
  for (size_t i = 0; i < result.sheet.blocks.size(); ++i) {
    json["blocks"].push_back(ToJson(result.sheet.blocks[i], result.estimate.blocks[i]));
    json["blocks"].back()["distributions"] = ToJson(result.distributions[i]);
  }
  Json total;
  AddQuantities(total, result.estimate);
  total["notes"] = GetEstimateNotes(result.estimate);

  int64_t count = 0;
  int64_t frame_count = 0;
  Json manual_edits = Json::array();
  for (size_t i = 0; i < result.videos.size(); ++i) {
    const std::optional<Tally>& tally = result.sheet.At(result.sheet.lines[i]).tally;
    if (!tally) continue;
    count += tally->GetEditedCount();
    frame_count += result.videos[i].count.frame_count;
    if (tally->removed_count) manual_edits.push_back(ToJson(result.videos[i].manual_edit));
  }
  std::vector<std::string> warnings = result.GetReadErrors();
  for (std::string& warning : result.GetAllWarnings()) warnings.push_back(std::move(warning));
  json.update({{"total", total},
               {"count", count},
               {"frames", frame_count},
               {"warnings", warnings},
               {"corrections", manual_edits}});
  return DumpJson(json, 2) + "\n";
}

}  // namespace

void WriteSurveyFiles(const SurveyResult& result, const std::filesystem::path& directory) {
  WriteFileAtomically(directory / "summary.json", FormatSurveySummaryJson(result));
  WriteFileAtomically(directory / "rows.csv", FormatRowsCsv(result));
  WriteFileAtomically(directory / "report.html", RenderSurveyPage(result));
  WriteFileAtomically(directory / "summary.html", RenderSummaryPage(result));
  const auto has_position = [&](const SurveySheet::Line& line) {
    return result.sheet.At(line).position.has_value();
  };
  if (std::ranges::any_of(result.sheet.lines, has_position)) {
    WriteFileAtomically(directory / "stretches.geojson", FormatGeoJson(result));
  }
}

}  // namespace vinea
