#include "vinea/report/eval_page.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/media/image_file.h"
#include "vinea/media/image_source.h"
#include "vinea/report/line_chart.h"
#include "vinea/report/overlay.h"
#include "vinea/report/page.h"

namespace vinea {
namespace {

using nlohmann::json;

constexpr double kImageSidePx = 720;
// More would make the page too large for a browser.
constexpr size_t kMaxTrajectoryCount = 2000;

json MakePageData(const EvaluationPaths& paths, const char* title,
                  std::span<const MetricsTable> tables, const std::vector<std::string>& warnings) {
  json page = {{"title", title},
               {"truth", paths.ground_truth.string()},
               {"found", paths.predictions.string()},
               {"warnings", warnings}};
  for (const MetricsTable& table : tables) {
    page["tables"].push_back({{"caption", table.caption}, {"rows", table.rows}});
  }
  return page;
}

ChartLine MakePrecisionRecallCurve(const char* name, const std::vector<double>& precisions) {
  ChartLine line{name};
  for (const double precision : precisions) {
    line.points.emplace_back(static_cast<double>(line.points.size()) / 100, precision);
  }
  return line;
}

// Without the image, the boxes alone still show the positions and sizes of the errors.
json DrawImageErrors(const ImageErrors& errors) {
  const AnnotatedImage& image = errors.image;
  cv::Mat pixels;
  try {
    if (!image.path.empty()) pixels = DecodeImageFile(image.path);
  } catch (const InputError&) {
    pixels.release();
  }
  const std::initializer_list<std::pair<const std::vector<Box>*, cv::Scalar>> box_groups = {
      {&errors.true_positives, {255, 255, 255}},
      {&errors.false_negatives, {0, 200, 255}},
      {&errors.false_positives, {255, 60, 255}}};
  Box extent({}, cv::Size2d(pixels.empty() ? image.size : pixels.size()));
  if (extent.empty()) {
    extent = {0, 0, 1, 1};
    for (const auto& [boxes, color] : box_groups) {
      for (const Box& box : *boxes) extent |= box;
    }
  }
  const double scale = kImageSidePx / std::max(extent.br().x, extent.br().y);
  const cv::Size size(cvCeil(extent.br().x * scale), cvCeil(extent.br().y * scale));
  cv::Mat bgr =
      pixels.empty() ? cv::Mat(size, CV_8UC3, cv::Scalar::all(70)) : ResizeImage(pixels, size);
  for (const auto& [boxes, color] : box_groups) {
    for (const Box& box : *boxes) DrawBox(bgr, ScaleBox(box, scale, scale), color);
  }
  return {
      {"picture", MakeJpegDataUri(EncodeJpeg(bgr, 80))},
      {"name", image.frame > 0 ? fmt::format("Frame {}", image.frame) : GetImageFileName(image)},
      {"has_photo", !pixels.empty()},
      {"misses", errors.false_negatives.size()},
      {"false_boxes", errors.false_positives.size()},
      {"hits", errors.true_positives.size()}};
}

// One bar for each track. A segment has the color of the predicted track that it belongs to.
json LayOutTimeline(std::span<const Trajectory> trajectories, bool is_ground_truth,
                    int frame_count) {
  json bars = json::array();
  for (const Trajectory& trajectory :
       trajectories.first(std::min(trajectories.size(), kMaxTrajectoryCount))) {
    json segments = json::array();
    for (const auto& [first, last, matched_id] : trajectory.segments) {
      std::string color;
      std::string description = is_ground_truth ? "missed" : "false";
      if (matched_id) {
        const cv::Scalar bgr = GetTrackColor(static_cast<int>(
                                   (is_ground_truth ? *matched_id : trajectory.id) % INT32_MAX)) *
                               0.85;
        color = fmt::format("rgb({:.0f} {:.0f} {:.0f})", bgr[2], bgr[1], bgr[0]);
        description = fmt::format("{} track {}", is_ground_truth ? "found" : "true", *matched_id);
      }
      segments.push_back(
          {{"left", fmt::format("{:.3f}", 100.0 * (first - 1) / frame_count)},
           {"width", fmt::format("{:.3f}", 100.0 * (last - first + 1) / frame_count)},
           {"colour", color},
           {"label", matched_id ? std::to_string(*matched_id) : ""},
           {"title", fmt::format("Frames {} to {}: {}", first, last, description)}});
    }
    bars.push_back({{"id", trajectory.id}, {"stretches", std::move(segments)}});
  }
  return {{"name", is_ground_truth ? "True tracks" : "Found tracks"},
          {"left_out", trajectories.size() - bars.size()},
          {"bars", std::move(bars)}};
}

std::string RenderEvalPage(const EvaluationPaths& paths, const DetectionMetrics& metrics,
                           const DetectionMetricsOptions& options) {
  json page = MakePageData(paths, options.masks ? "Mask scores" : "Box scores",
                           MakeMetricsTables(metrics, options), metrics.warnings);
  page["curve"] = LayOutChart({"Recall",
                               "Precision",
                               {MakePrecisionRecallCurve("IoU 0.5", metrics.precision_curve50),
                                MakePrecisionRecallCurve("IoU 0.75", metrics.precision_curve75)}});
  page["min_score"] = fmt::format("{:.3g}", options.min_score.value_or(metrics.best_min_score));
  page["worst"] = DrawWorstImages(metrics);
  return RenderPage("eval.html", page);
}

std::string RenderEvalPage(const EvaluationPaths& paths,
                           std::span<const SequenceMetrics> sequences) {
  json page =
      MakePageData(paths, "Track scores", MakeMetricsTables(sequences), CollectWarnings(sequences));
  for (const auto& [name, metrics] : sequences) {
    int frame_count = 1;
    for (const auto* side : {&metrics.ground_truth_trajectories, &metrics.predicted_trajectories}) {
      for (const Trajectory& track_trajectory : *side)
        frame_count = std::max(frame_count, track_trajectory.segments.back().last_frame);
    }
    page["sequences"].push_back(
        {{"name", name},
         {"frames", frame_count},
         {"timelines",
          json::array({LayOutTimeline(metrics.ground_truth_trajectories, true, frame_count),
                       LayOutTimeline(metrics.predicted_trajectories, false, frame_count)})}});
  }
  return RenderPage("eval.html", page);
}

void WriteReportFiles(const std::filesystem::path& directory, const std::string& metrics_json,
                      const std::string& page) {
  WriteFileAtomically(directory / "scores.json", metrics_json + "\n");
  WriteFileAtomically(directory / "report.html", page);
}

}  // namespace

json DrawWorstImages(const DetectionMetrics& metrics) {
  json images = json::array();
  for (const ImageErrors& errors : metrics.worst_images) images.push_back(DrawImageErrors(errors));
  return images;
}

std::vector<std::string> WriteEvaluationReport(DetectionEvaluation evaluation,
                                               const EvaluationPaths& paths,
                                               const DetectionMetricsOptions& options,
                                               const std::filesystem::path& directory,
                                               const Context& context) {
  DetectionMetrics& metrics = evaluation.metrics;
  std::vector<AnnotatedImage*> images;
  images.reserve(metrics.worst_images.size());
  for (ImageErrors& errors : metrics.worst_images) images.push_back(&errors.image);
  const std::filesystem::path scratch_directory = directory / "frames";
  std::vector<std::string> read_errors =
      SaveFrames(evaluation.video, images, scratch_directory, context);
  metrics.warnings.append_range(read_errors);
  WriteReportFiles(directory, FormatMetricsJson(metrics, options),
                   RenderEvalPage(paths, metrics, options));
  std::filesystem::remove_all(scratch_directory);
  return read_errors;
}

void WriteEvaluationReport(std::span<const SequenceMetrics> sequences, const EvaluationPaths& paths,
                           const std::filesystem::path& directory) {
  WriteReportFiles(directory, FormatMetricsJson(sequences), RenderEvalPage(paths, sequences));
}

}  // namespace vinea
