#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "vinea/adapt/adapt_model.h"
#include "vinea/api/conversions.h"
#include "vinea/api/public_errors.h"
#include "vinea/core/option_check.h"
#include "vinea/core/output_directory.h"
#include "vinea/core/thread_budget.h"
#include "vinea/core/version.h"
#include "vinea/count/count_video.h"
#include "vinea/dataset/io.h"
#include "vinea/media/ffmpeg_log_guard.h"
#include "vinea/report/adapt_report.h"
#include "vinea/report/count_files.h"
#include "vinea/report/metrics_table.h"
#include "vinea/report/survey_files.h"
#include "vinea/report/train_report.h"
#include "vinea/survey/run_survey.h"

namespace vinea::api {
namespace {

namespace fs = std::filesystem;

Context MakeContext(const RunOptions& run) {
  constexpr int kMaxThreads = 1024;
  CheckRange("threads", run.threads, 1, kMaxThreads);
  return {.threads = FitThreadCountToAddressSpace(run.threads.value_or(GetAvailableThreadCount())),
          .seed = run.seed,
          .progress = [&run](const vinea::Progress& progress) {
            if (run.stop && run.stop()) throw Stopped();
            if (run.on_progress) run.on_progress({progress.stage, progress.done, progress.total});
          }};
}

// The thread budget and the locked output directory of one call. `run` must outlive it.
class CallScope {
 public:
  CallScope(std::string command, const RunOptions& run)
      : command_(std::move(command)), context_(MakeContext(run)), budget_(context_.threads) {
    if (!run.output_directory.empty()) output_.emplace(run.output_directory);
  }

  [[nodiscard]] const Context& GetContext() const { return context_; }
  [[nodiscard]] bool HasOutput() const { return output_.has_value(); }
  [[nodiscard]] OutputDirectory& GetOutput() {
    if (!output_) throw InputError(command_ + " requires RunOptions::output_directory");
    return *output_;
  }

  // `model_sha256` is empty if no model ran.
  void Commit(const std::string& model_sha256) {
    nlohmann::json record = {{"command", command_}, {"seed", context_.seed}};
    if (!model_sha256.empty()) record["model_sha256"] = model_sha256;
    GetOutput().Commit(record);
  }

 private:
  std::string command_;
  Context context_;
  ThreadBudget budget_;
  FfmpegLogGuard log_guard_;
  std::optional<OutputDirectory> output_;
};

template <typename T>
void AssignIfSet(T& target, const std::optional<T>& value) {
  if (value) target = *value;
}

DetectionMetrics ConvertMetrics(const vinea::DetectionMetrics& metrics) {
  return {.ap = metrics.ap,
          .ap50 = metrics.ap50,
          .ap75 = metrics.ap75,
          .precision = metrics.matches.ComputePrecision(),
          .recall = metrics.matches.ComputeRecall(),
          .f1 = metrics.matches.ComputeF1(),
          .warnings = metrics.warnings};
}

Estimate ConvertQuantity(const Quantity& quantity) {
  if (!quantity.interval) return {quantity.value};
  return {quantity.value, std::array{quantity.interval->low, quantity.interval->high}};
}

// `estimate` is a block's or the total.
YieldEstimate ConvertYieldEstimate(const auto& estimate) {
  return {estimate.bunches.transform(ConvertQuantity), estimate.yield_kg.transform(ConvertQuantity),
          estimate.unit_yields.yield_t_per_ha.transform(ConvertQuantity)};
}

}  // namespace

std::string Version() { return std::string(GetVersion()); }

CountResult CountVideo(const std::vector<fs::path>& chapters, const CountOptions& options,
                       const RunOptions& run) {
  if (options.detector && options.model) {
    throw InputError("detector replaces model. Give only one of them.");
  }
  return TranslateExceptions([&] {
    const vinea::CountOptions count_options{.min_score = options.min_score,
                                            .detect_hz = options.detect_hz,
                                            .rows_behind = options.rows_behind,
                                            .causal = options.causal,
                                            .start_s = options.start_s,
                                            .end_s = options.end_s,
                                            .length_m = options.length_m,
                                            .manual_edits = ReadManualEdits(options.corrections)};
    CallScope scope("count", run);
    const Context& context = scope.GetContext();
    const std::string model_name = options.model.value_or(kDefaultModel);
    const Model model = options.detector ? Model() : LoadModel(model_name);
    const DetectionSource source =
        options.detector
            ? conversions::MakeCustomSource(*options.detector, count_options, context)
            : MakeModelSource(model, fs::path(model_name).filename(), count_options, context);
    const auto result = vinea::CountVideo(Take(chapters), source, count_options, context);
    if (scope.HasOutput()) {
      WriteCountFiles(result, scope.GetOutput().GetStagingPath());
      scope.Commit(model.hash);
    }
    return conversions::ConvertCountResult(result);
  });
}

DetectResult DetectImages(const fs::path& input, const DetectorOptions& options,
                          const RunOptions& run) {
  return TranslateExceptions([&] {
    const DetectOptions detect_options = conversions::ConvertDetectorOptions(options);
    CallScope scope("detect", run);
    const Model model = LoadModel(options.model.value_or(kDefaultModel));
    Detections detections = vinea::DetectImages(input, model, detect_options, scope.GetContext());
    if (scope.HasOutput()) {
      WriteCoco(detections.dataset, scope.GetOutput().GetStagingPath() / "annotations.json");
      scope.Commit(model.hash);
    }
    return conversions::ConvertDetections(std::move(detections), options.masks);
  });
}

AdaptResult AdaptModel(const std::vector<fs::path>& inputs, const AdaptOptions& options,
                       const RunOptions& run) {
  return TranslateExceptions([&] {
    vinea::AdaptOptions adapt_options{.teacher = options.teacher,
                                      .licence = options.licence,
                                      .source = options.source,
                                      .keyframes = options.keyframes,
                                      .use_boxes = options.use_boxes,
                                      .steps = options.steps};
    AssignIfSet(adapt_options.model, options.model);
    AssignIfSet(adapt_options.image_budget, options.image_budget);
    CallScope scope("adapt", run);
    const OutputDirectory& output = scope.GetOutput();
    auto result =
        vinea::AdaptModel(inputs, adapt_options, output.GetCheckpointPath(), scope.GetContext());
    WriteAdaptResult(result, output.GetStagingPath());
    scope.Commit(result.model.hash);
    AdaptResult converted{.model = output.GetPath() / kModelFile,
                          .is_new_model = result.selection.keep_new,
                          .selection_reason = result.selection.reason,
                          .diagnostics = {result.warnings, result.GetReadErrors()}};
    for (const VideoCount& count : result.GetSelectedCounts()) {
      converted.counts.push_back(conversions::ConvertCountResult(count.result));
    }
    return converted;
  });
}

TrainResult TrainModel(const std::vector<fs::path>& datasets, const TrainOptions& options,
                       const RunOptions& run) {
  return TranslateExceptions([&] {
    TrainModelOptions train_options{.backbone = options.backbone,
                                    .model = options.model,
                                    .licence = options.licence,
                                    .validation = options.validation,
                                    .training = {.learning_rate = options.learning_rate}};
    AssignIfSet(train_options.architecture, options.architecture);
    AssignIfSet(train_options.training.steps, options.steps);
    AssignIfSet(train_options.training.batch, options.batch);
    CallScope scope("train", run);
    const OutputDirectory& output = scope.GetOutput();
    auto result =
        vinea::TrainModel(datasets, train_options, output.GetCheckpointPath(), scope.GetContext());
    WriteTrainingResult(result, output.GetStagingPath());
    scope.Commit(result.training.model.hash);
    TrainResult converted{.model = output.GetPath() / kModelFile};
    for (const auto& [name, metrics] : result.validation) {
      converted.validation[name] = ConvertMetrics(metrics);
    }
    return converted;
  });
}

SurveyResult RunSurvey(const fs::path& sheet, const SurveyOptions& options, const RunOptions& run) {
  return TranslateExceptions([&] {
    vinea::SurveyOptions survey_options{.min_score = options.min_score,
                                        .detect_hz = options.detect_hz,
                                        .rows_behind = options.rows_behind,
                                        .manual_edits = ReadManualEdits(options.corrections)};
    AssignIfSet(survey_options.model, options.model);
    survey_options.Check();
    CallScope scope("survey", run);
    const OutputDirectory& output = scope.GetOutput();
    const auto result = vinea::RunSurvey(ReadSheet(sheet), survey_options, output, WriteCountFiles,
                                         scope.GetContext());
    WriteSurveyFiles(result, output.GetStagingPath());
    scope.Commit(result.model_sha256);
    SurveyResult converted{.total = ConvertYieldEstimate(result.estimate),
                           .diagnostics = {result.GetAllWarnings(), result.GetReadErrors()}};
    for (size_t i = 0; i < result.sheet.blocks.size(); ++i) {
      converted.blocks[result.sheet.blocks[i].name] =
          ConvertYieldEstimate(result.estimate.blocks[i]);
    }
    return converted;
  });
}

DetectionMetrics EvaluateDetections(const fs::path& ground_truth, const fs::path& predictions,
                                    const DetectionMetricsOptions& options) {
  vinea::DetectionMetricsOptions metrics_options{.masks = options.masks,
                                                 .ignore_classes = options.ignore_classes,
                                                 .min_score = options.min_score};
  AssignIfSet(metrics_options.min_iou, options.min_iou);
  return TranslateExceptions([&] {
    return ConvertMetrics(
        vinea::EvaluateDetections({ground_truth, predictions}, metrics_options).metrics);
  });
}

TrackingMetrics EvaluateTracks(const fs::path& ground_truth, const fs::path& predictions,
                               const TrackingMetricsOptions& options) {
  vinea::TrackingMetricsOptions metrics_options;
  AssignIfSet(metrics_options.min_iou, options.min_iou);
  const std::vector<SequenceMetrics> sequences = TranslateExceptions(
      [&] { return vinea::EvaluateTracks({ground_truth, predictions}, metrics_options); });
  vinea::TrackingMetrics total = sequences.at(0).metrics;
  for (const SequenceMetrics& sequence : sequences | std::views::drop(1)) total += sequence.metrics;
  return {.hota = total.ComputeHota(),
          .mota = total.ComputeMota(),
          .idf1 = total.ComputeIdf1(),
          .id_switches = total.id_switches,
          .count = total.count,
          .true_count = total.true_count,
          .warnings = CollectWarnings(sequences)};
}

}  // namespace vinea::api
