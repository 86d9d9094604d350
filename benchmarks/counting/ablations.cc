#include "benchmarks/counting/ablations.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "benchmarks/counting/ground_truth.h"
#include "vinea/core/error.h"
#include "vinea/dataset/mot.h"
#include "vinea/model/model.h"
#include "vinea/track/association.h"
#include "vinea/track/cluster.h"
#include "vinea/track/external_detections.h"

namespace vinea::benchmark {
namespace {

struct Ablation {
  const char* name;
  void (*apply)(TrackerOptions&, TrackingData&);
  // It changes the keyframes, so the video is decoded again.
  bool needs_pass = false;
};

// No weight is fitted again.
std::vector<Ablation> ListAblations() {
  return {
      {"Default", [](auto&, auto&) {}},
      {"No association graph", [](auto& options, auto&) { options.weights.edge = {}; }},
      {"No flow cue",
       [](auto& options, auto&) {
         options.weights.edge[kFlowConfidence] = options.weights.edge[kFlowOverlap] = 0;
       }},
      {"No loop closure", [](auto&, auto& data) { data.loop_closures.clear(); }},
      {"No poses",
       [](auto&, auto& data) {
         for (FlowFrame& frame : data.frames.frames) frame.camera.reset();
       }},
      {"No cannot-link", [](auto& options, auto&) { options.max_co_detection_fraction = 1; }},
      {"No row membership", [](auto& options, auto&) { options.count_background_rows = true; }},
      {"No hit rate", [](auto& options, auto&) { options.weights.existence[kLogHitRate] = 0; }},
      {"A threshold of 0.5 on each probability",
       [](auto& options, auto&) { options.min_counted_probability = 0.4999; }},
      {"No smoothing", [](auto& options, auto&) { options.smoothing.process_noise_travel = 1e-4; }},
      {"Flow and poses on every frame",
       [](auto& options, auto&) { options.keyframes.flow_spacing = 0; }, true},
      {"Twice the keyframes",
       [](auto& options, auto&) { options.keyframes.detection_spacing /= 2; }, true},
  };
}

TrackingMetrics ScoreResult(const Dataset& ground_truth, const TrackingResult& result) {
  Dataset predictions{.classes = ground_truth.classes};
  for (int frame = 1; frame <= std::ssize(result.frames); ++frame) {
    predictions.images.push_back({.id = frame, .frame = frame});
  }
  for (const TrackedBunch& bunch : result.counted) {
    for (const TrackBox& box : bunch.track.boxes) {
      predictions.images[box.frame - 1].annotations.push_back(
          {.box = box.box, .track_id = bunch.track.id});
    }
  }
  return ScoreSequence(ground_truth, std::move(predictions));
}

}  // namespace

TrackerOptions MakeDefaultOptions() {
  return {.score_threshold = LoadModel(kDefaultModel).score_threshold};
}

TrackingData CollectSequenceData(const std::filesystem::path& sequence,
                                 const TrackerOptions& options, const std::string& box_file_name) {
  const Keyframes keyframes{
      .detector = MakeKeyframeDetector(ReadDetections(sequence / box_file_name).boxes)};
  return CollectTrackingData(sequence / "video.mp4", keyframes, options, {});
}

std::string RunAblations(const std::filesystem::path& sequences_directory) {
  struct Totals {
    TrackingMetrics metrics;
    double absolute_error = 0;
    double error = 0;
  };
  const std::vector<std::filesystem::path> sequences = ListMotSequences(sequences_directory);
  if (sequences.empty()) throw InputError("{}: has no sequence.", sequences_directory.string());
  const std::vector<Ablation> ablations = ListAblations();
  const TrackerOptions defaults = MakeDefaultOptions();
  std::vector<Totals> totals(ablations.size());
  for (const std::filesystem::path& sequence : sequences) {
    const Dataset ground_truth = ReadMotSequence(sequence / "gt.txt", {});
    const TrackingData default_data = CollectSequenceData(sequence, defaults);
    for (size_t i = 0; i < ablations.size(); ++i) {
      TrackerOptions options = defaults;
      TrackingData data = default_data;
      ablations[i].apply(options, data);
      if (ablations[i].needs_pass) data = CollectSequenceData(sequence, options);
      const TrackingMetrics metrics =
          ScoreResult(ground_truth, AssociateTracklets(std::move(data), options));
      totals[i].metrics += metrics;
      totals[i].absolute_error += std::abs(metrics.ComputeCountError());
      totals[i].error += metrics.ComputeCountError();
    }
  }
  std::string table =
      "| Tracker | Mean absolute count error | Mean count error | HOTA | IDF1 "
      "|\n|---|---|---|---|---|\n";
  const double scale = 100 / static_cast<double>(sequences.size());
  for (size_t i = 0; i < ablations.size(); ++i) {
    table +=
        fmt::format("| {} | {:.1f}% | {:+.1f}% | {:.1f} | {:.1f} |\n", ablations[i].name,
                    scale * totals[i].absolute_error, scale * totals[i].error,
                    100 * totals[i].metrics.ComputeHota(), 100 * totals[i].metrics.ComputeIdf1());
  }
  return table;
}

}  // namespace vinea::benchmark
