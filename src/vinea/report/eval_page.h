#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/report/metrics_table.h"

namespace vinea {

// The DetectionMetricsOptions::worst_image_count that suits the report.
inline constexpr int kReportWorstImageCount = 12;

// Draws the images with the most errors, as the list `worst` of the template worst_images.html.
[[nodiscard]] nlohmann::json DrawWorstImages(const DetectionMetrics& metrics);

// Writes scores.json and report.html into `directory`. The report has the metrics, the
// precision-recall curve, and the worst images' boxes, drawn on those images that are available.
// Returns one message for each part of `evaluation.video` that could not be read.
[[nodiscard]] std::vector<std::string> WriteEvaluationReport(DetectionEvaluation evaluation,
                                                             const EvaluationPaths& paths,
                                                             const DetectionMetricsOptions& options,
                                                             const std::filesystem::path& directory,
                                                             const Context& context);

// The same for tracks. The report has the metrics, and each trajectory over time.
void WriteEvaluationReport(std::span<const SequenceMetrics> sequences, const EvaluationPaths& paths,
                           const std::filesystem::path& directory);

}  // namespace vinea
