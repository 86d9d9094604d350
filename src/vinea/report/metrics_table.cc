#include "vinea/report/metrics_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <variant>

#include "vinea/core/json.h"

namespace vinea {
namespace {

using Json = nlohmann::ordered_json;

struct NamedMetric {
  // Its key in the JSON, and its heading.
  std::string name;
  // A fraction or a count.
  std::variant<double, int64_t> value;
};
using MetricList = std::vector<NamedMetric>;

MetricList ListCocoMetrics(const DetectionMetrics& metrics,
                           const DetectionMetricsOptions& options) {
  return {{"AP", metrics.ap},
          {"AP50", metrics.ap50},
          {"AP75", metrics.ap75},
          {"APs", metrics.ap_by_size[0]},
          {"APm", metrics.ap_by_size[1]},
          {"APl", metrics.ap_by_size[2]},
          {"AR1", metrics.ar1},
          {"AR10", metrics.ar10},
          {options.max_detections == DetectionMetricsOptions().max_detections ? "AR100" : "AR",
           metrics.ar},
          {"ARs", metrics.ar_by_size[0]},
          {"ARm", metrics.ar_by_size[1]},
          {"ARl", metrics.ar_by_size[2]}};
}

MetricList ListMatchMetrics(const MatchCounts& hits) {
  return {{"precision", hits.ComputePrecision()},
          {"recall", hits.ComputeRecall()},
          {"F1", hits.ComputeF1()},
          {"mean_IoU", hits.ComputeMeanIou()},
          {"TP", hits.true_positives},
          {"FP", hits.false_positives},
          {"FN", hits.false_negatives}};
}

MetricList ListClassMetrics(const ClassMetrics& metrics) {
  return {{"AP", metrics.ap}, {"AP50", metrics.ap50}, {"instances", metrics.instances}};
}

MetricList ListTrackingMetrics(const TrackingMetrics& metrics) {
  return {{"HOTA", metrics.ComputeHota()},
          {"DetA", metrics.ComputeDetA()},
          {"AssA", metrics.ComputeAssA()},
          {"IDF1", metrics.ComputeIdf1()},
          {"count", metrics.count},
          {"true_count", metrics.true_count},
          {"count_error", metrics.ComputeCountError()}};
}

MetricList ListClearMotMetrics(const TrackingMetrics& metrics) {
  return {{"MOTA", metrics.ComputeMota()},
          {"MOTP", metrics.ComputeMotp()},
          {"TP", metrics.matches},
          {"FP", metrics.CountFalsePositives()},
          {"FN", metrics.CountFalseNegatives()},
          {"IDSW", metrics.id_switches},
          {"Frag", metrics.fragmentations},
          {"MT", metrics.mostly_tracked},
          {"ML", metrics.mostly_lost}};
}

void AddRow(MetricsTable& table, const std::string& name, const MetricList& metric_list) {
  if (table.rows.empty()) {
    auto& heading = table.rows.emplace_back(1);
    for (const NamedMetric& metric : metric_list) heading.push_back(metric.name);
  }
  auto& row = table.rows.emplace_back(1, name);
  for (const auto& [key, value] : metric_list) {
    if (const double* fraction = std::get_if<double>(&value)) {
      const bool is_undefined = *fraction == kUndefined && key.starts_with('A');
      row.push_back(is_undefined ? "-" : fmt::format("{:.2f}", 100 * *fraction));
    } else {
      row.push_back(std::to_string(std::get<int64_t>(value)));
    }
  }
}

void AddMetrics(Json& json, const MetricList& metric_list) {
  for (const NamedMetric& metric : metric_list) {
    std::visit([&](auto value) { json[metric.name] = value; }, metric.value);
  }
}

TrackingMetrics CombineSequences(std::span<const SequenceMetrics> sequences) {
  if (sequences.size() == 1) return sequences.front().metrics;
  TrackingMetrics sum;
  for (const SequenceMetrics& sequence : sequences) sum += sequence.metrics;
  return sum;
}

std::string FormatJson(const Json& json) { return DumpJson(json, 2); }

}  // namespace

std::vector<MetricsTable> MakeMetricsTables(const DetectionMetrics& metrics,
                                            const DetectionMetricsOptions& options) {
  std::vector<MetricsTable> tables = {
      {fmt::format("COCO scores of {} images, in percent", metrics.images)},
      {fmt::format("With a hit at an IoU of {} or more", options.min_iou)}};
  AddRow(tables[0], options.masks ? "masks" : "boxes", ListCocoMetrics(metrics, options));
  AddRow(tables[1],
         options.min_score ? fmt::format("score >= {}", *options.min_score) : "any score",
         ListMatchMetrics(metrics.matches));
  if (metrics.best_matches.ComputeF1() > metrics.matches.ComputeF1()) {
    AddRow(tables[1], fmt::format("score >= {:.3g} (best F1)", metrics.best_min_score),
           ListMatchMetrics(metrics.best_matches));
  }
  if (metrics.classes.size() > 1) {
    tables.push_back({"By class"});
    for (const ClassMetrics& class_metrics : metrics.classes)
      AddRow(tables.back(), class_metrics.name, ListClassMetrics(class_metrics));
  }
  return tables;
}

std::vector<MetricsTable> MakeMetricsTables(std::span<const SequenceMetrics> sequences) {
  std::vector<MetricsTable> tables = {{"Tracks, in percent"}, {"CLEAR MOT"}};
  const auto add_metrics = [&](const std::string& name, const TrackingMetrics& metrics) {
    AddRow(tables[0], name, ListTrackingMetrics(metrics));
    AddRow(tables[1], name, ListClearMotMetrics(metrics));
  };
  for (const SequenceMetrics& sequence : sequences) add_metrics(sequence.name, sequence.metrics);
  if (sequences.size() > 1) add_metrics("combined", CombineSequences(sequences));
  return tables;
}

std::string FormatTables(std::span<const MetricsTable> tables) {
  std::string text;
  for (const MetricsTable& table : tables) {
    text += (text.empty() ? "" : "\n\n") + table.caption;
    std::vector<size_t> widths(table.rows.front().size());
    for (const auto& row : table.rows) {
      for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    for (const auto& row : table.rows) {
      text += fmt::format("\n{:<{}}", row[0], widths[0]);
      for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    }
  }
  return text;
}

std::string FormatMetricsJson(const DetectionMetrics& metrics,
                              const DetectionMetricsOptions& options) {
  Json json = {{"format_version", kMetricsFormatVersion}};
  AddMetrics(json, ListCocoMetrics(metrics, options));
  json["min_iou"] = options.min_iou;
  json["min_score"] = options.min_score ? Json(*options.min_score) : Json();
  AddMetrics(json, ListMatchMetrics(metrics.matches));
  json["best_F1"] = {{"min_score", metrics.best_min_score}};
  AddMetrics(json["best_F1"], ListMatchMetrics(metrics.best_matches));
  json["images"] = metrics.images;
  json["classes"] = Json::array();
  for (const ClassMetrics& class_metrics : metrics.classes) {
    AddMetrics(json["classes"].emplace_back(Json{{"name", class_metrics.name}}),
               ListClassMetrics(class_metrics));
  }
  json["warnings"] = metrics.warnings;
  return FormatJson(json);
}

std::string FormatMetricsJson(std::span<const SequenceMetrics> sequences) {
  const auto add_metrics = [](Json& json, const TrackingMetrics& metrics) {
    AddMetrics(json, ListTrackingMetrics(metrics));
    AddMetrics(json, ListClearMotMetrics(metrics));
  };
  Json json = {{"format_version", kMetricsFormatVersion}};
  add_metrics(json, CombineSequences(sequences));
  for (const SequenceMetrics& sequence : sequences)
    add_metrics(json["sequences"][sequence.name], sequence.metrics);
  json["warnings"] = CollectWarnings(sequences);
  return FormatJson(json);
}

std::vector<std::string> CollectWarnings(std::span<const SequenceMetrics> sequences) {
  std::vector<std::string> warnings;
  for (const SequenceMetrics& sequence : sequences) {
    for (const std::string& warning : sequence.metrics.warnings) {
      warnings.push_back(sequences.size() > 1 ? fmt::format("{}: {}", sequence.name, warning)
                                              : warning);
    }
  }
  return warnings;
}

}  // namespace vinea
