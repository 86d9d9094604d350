#include "vinea/metrics/evaluation.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "vinea/cli/command.h"
#include "vinea/report/eval_page.h"

namespace vinea::cli {
namespace {

// Options and output shared by the three eval commands. Unlike other commands, they write an output
// directory only with -o, and print only the metrics on standard output.
class EvalInvocation {
 public:
  explicit EvalInvocation(Invocation& invocation) : invocation_(invocation) {
    invocation.AddOption("--truth", paths.ground_truth, "The ground truth: any dataset")
        .SetRequired();
    invocation
        .AddOption("--found", paths.predictions,
                   "The predictions: any dataset, or a COCO results list")
        .SetRequired();
    invocation.AddOption("--json", json, "Print JSON, with fractions, instead of a table");
    invocation.AddOption("-o,--output", output_path_,
                         "A directory for report.html and scores.json");
  }

  void Parse() {
    invocation_.Parse(Invocation::OutputMode::kNoDirectory);
    if (output_path_) report_directory = output_.emplace(*output_path_).GetStagingPath();
  }

  int Finish(std::span<const std::string> warnings, const std::string& metrics) {
    for (const std::string& warning : warnings) invocation_.Warn(warning);
    invocation_.Print(metrics);
    if (output_) {
      output_->Commit(invocation_.MakeRunRecord());
      invocation_.Context().notify(fmt::format("Results: {}", output_->GetPath().string()));
    }
    return invocation_.Finish();
  }

  EvaluationPaths paths;
  bool json = false;
  // Set by Parse() if -o is given.
  std::optional<std::filesystem::path> report_directory;

 private:
  Invocation& invocation_;
  std::optional<std::filesystem::path> output_path_;
  std::optional<OutputDirectory> output_;
};

template <bool kMasks>
int RunDetections(Invocation& invocation) {
  EvalInvocation eval(invocation);
  DetectionMetricsOptions options{.masks = kMasks};
  invocation.AddOption("--min-iou", options.min_iou,
                       "The minimum IoU of a match, for precision, recall and F1");
  invocation.AddOption(
      "--min-score", options.min_score,
      "The minimum score, for precision, recall and F1; by default every prediction counts");
  invocation.AddOption("--max-detections", options.max_detections,
                       "The maximum predictions per image and class, for AP and AR");
  invocation.AddOption("--ignore-classes", options.ignore_classes, "Evaluate class-agnostically");
  invocation.AddOption("--images", eval.paths.images,
                       "The image directory or video, for ground truth that includes no images");
  eval.Parse();
  if (eval.report_directory) options.worst_image_count = kReportWorstImageCount;
  DetectionEvaluation evaluation = EvaluateDetections(eval.paths, options);
  DetectionMetrics& metrics = evaluation.metrics;
  if (eval.report_directory) {
    metrics.warnings.append_range(WriteEvaluationReport(
        evaluation, eval.paths, options, *eval.report_directory, invocation.Context()));
  }
  return eval.Finish(metrics.warnings, eval.json
                                           ? FormatMetricsJson(metrics, options)
                                           : FormatTables(MakeMetricsTables(metrics, options)));
}

int RunTracks(Invocation& invocation) {
  EvalInvocation eval(invocation);
  TrackingMetricsOptions options;
  invocation.AddOption("--min-iou", options.min_iou,
                       "The minimum IoU of a match, for MOTA and IDF1");
  invocation.AddChoice(
      "--rules", options.rules,
      {{"auto", MotRules::kAuto},
       {"mot15", MotRules::kMot15},
       {"mot17", MotRules::kMot17},
       {"mot20", MotRules::kMot20}},
      "Which ground-truth classes count: all in mot15; in mot17 and mot20, class 1 only");
  eval.Parse();
  const std::vector<SequenceMetrics> sequences = EvaluateTracks(eval.paths, options);
  if (eval.report_directory) WriteEvaluationReport(sequences, eval.paths, *eval.report_directory);
  return eval.Finish(CollectWarnings(sequences), eval.json
                                                     ? FormatMetricsJson(sequences)
                                                     : FormatTables(MakeMetricsTables(sequences)));
}

const Registration kEvalBoxes(
    {.name = "eval boxes",
     .help = "Evaluate boxes against the ground truth, as pycocotools does",
     .example = "--truth wgisd/test.txt --found found/annotations.json",
     .run = RunDetections<false>});

const Registration kEvalMasks(
    {.name = "eval masks",
     .help = "Evaluate masks against the ground truth, as pycocotools does",
     .example = "--truth test.json --found results.json -o scores",
     .run = RunDetections<true>});

const Registration kEvalTracks(
    {.name = "eval tracks",
     .help = "Evaluate tracks against the ground truth, as TrackEval does",
     .example = "--truth gt.txt --found row/tracks.txt",
     .run = RunTracks});

}  // namespace
}  // namespace vinea::cli
