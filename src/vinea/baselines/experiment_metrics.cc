#include "vinea/baselines/experiment_metrics.h"

#include <fmt/format.h>

#include <utility>

#include "vinea/count/count_video.h"
#include "vinea/dataset/io.h"
#include "vinea/dataset/mot.h"
#include "vinea/infer/detect_images.h"
#include "vinea/metrics/evaluation.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Masks are expensive, so they have a higher score threshold, as in the Mask R-CNN paper.
constexpr float kMinBoxScore = 0.001F;
constexpr float kMinMaskScore = 0.05F;

std::string GetInputFingerprint(const fs::path& input) {
  return ReadAdaptInputs({&input, 1}, {}).fingerprint;
}

std::vector<double> GetApPercentages(const DetectionMetrics& metrics) {
  return {100 * metrics.ap50, 100 * metrics.ap75, 100 * metrics.ap};
}

}  // namespace

TargetSet ReadTargetSet(const fs::path& dataset, bool masks) {
  return {ReadDataset(dataset, {.masks = masks}), {}, GetInputFingerprint(dataset)};
}

std::vector<double> ExperimentEvaluator::EvaluateDetector(const Model& model, const fs::path& input,
                                                          const fs::path& ground_truth,
                                                          bool masks) const {
  const auto detect = [&](const fs::path& directory) {
    const DetectOptions options{{.min_score = masks ? kMinMaskScore : kMinBoxScore}, masks};
    WriteCoco(DetectImages(input, model, options, context_).dataset,
              directory / "annotations.json");
  };
  const fs::path cache_directory = cache_.GetOrCompute(
      "found", fmt::format("{} {} {}", model.hash, GetInputFingerprint(input), masks), detect);
  return GetApPercentages(EvaluateDetections({ground_truth, cache_directory / "annotations.json"},
                                             {.masks = masks, .ignore_classes = true})
                              .metrics);
}

std::vector<double> ExperimentEvaluator::EvaluateBoxes(const Model& model,
                                                       const fs::path& ground_truth) const {
  return EvaluateDetector(model, ground_truth, ground_truth, false);
}

std::vector<double> ExperimentEvaluator::EvaluateDefaultMasks(const Model& model,
                                                              const fs::path& ground_truth) const {
  return EvaluateDetector(model, ground_truth, ground_truth, true);
}

double ExperimentEvaluator::ComputeVideoAp50(const Model& model, const fs::path& video,
                                             const fs::path& ground_truth) const {
  return EvaluateDetector(model, video, ground_truth, false).front();
}

std::vector<double> ExperimentEvaluator::EvaluateMasks(const Model& model,
                                                       const fs::path& ground_truth) const {
  const TargetSet images = ReadTargetSet(ground_truth, /*masks=*/true);
  const TargetSet predictions = system_.GeneratePseudoMasks(
      system_.DetectBoxes(images, model, kMinMaskScore), model, {Refiner::kNone});
  return GetApPercentages(ComputeDetectionMetrics(images.dataset, predictions.dataset,
                                                  {.masks = true, .ignore_classes = true}));
}

TrackerEvaluation ExperimentEvaluator::EvaluateTracker(const Model& model, TrackerKind tracker,
                                                       const fs::path& video,
                                                       const fs::path& ground_truth) const {
  const auto count = [&](const fs::path& directory) {
    const CountOptions options = SelectTracker(tracker, {.make_thumbnails = false});
    const DetectionSource source = MakeModelSource(model, model.architecture, options, context_);
    WriteMotTracks(CountVideo(video, source, options, context_).tracks, directory / "tracks.txt");
  };
  const std::string inputs =
      fmt::format("{} {} {}", model.hash, GetInputFingerprint(video), std::to_underlying(tracker));
  const fs::path file = cache_.GetOrCompute("count", inputs, count) / "tracks.txt";
  const TrackingMetrics metrics = EvaluateTracks({ground_truth, file}, {}).front().metrics;
  TrackerEvaluation result{{100 * metrics.ComputeMota(), 100 * metrics.ComputeMotp(),
                            100 * metrics.ComputeIdf1(), 100 * metrics.ComputeHota(),
                            static_cast<double>(metrics.count), 100 * metrics.ComputeCountError()},
                           std::vector<Track>(metrics.count)};
  const double rate_hz = VideoReader(video).GetFramesPerSecond();
  result.duration_s = ReadMotRows(ground_truth).back().frame / rate_hz;
  for (const MotRow& row : ReadMotRows(file)) {
    Track& track = result.tracks.at(row.id - 1);
    track.id = static_cast<int>(row.id);
    track.boxes.push_back({row.frame, (row.frame - 1) / rate_hz, row.box});
  }
  return result;
}

}  // namespace vinea
