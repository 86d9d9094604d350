#include "vinea/metrics/evaluation.h"

#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/option_check.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/dataset/io.h"
#include "vinea/dataset/mot.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr double kMinIouThreshold = 0.01;

struct DatasetPair {
  Dataset ground_truth;
  Dataset predictions;
};

DatasetPair ReadDatasetPair(const fs::path& ground_truth, const fs::path& predictions,
                            const fs::path& images, bool masks) {
  const std::vector<AnnotatedImage> known_images = ScanImageDirectory(images);
  DatasetPair datasets{ReadDataset(ground_truth, {.masks = masks, .known_images = known_images})};
  if (datasets.ground_truth.format == LabelFormat::kCocoResults) {
    throw InputError(
        "{}: is a COCO results list, not ground truth; are --truth and --found swapped?",
        ground_truth.string());
  }
  // A directory of predictions, such as the demo's, may hold the ground truth too.
  datasets.predictions =
      ReadDataset(IsFile(predictions / "tracks.txt") ? predictions / "tracks.txt" : predictions,
                  {.masks = masks, .known_images = datasets.ground_truth.images});
  return datasets;
}

void AddReaderWarnings(const DatasetPair& datasets, std::vector<std::string>& warnings) {
  for (const Dataset* dataset : {&datasets.predictions, &datasets.ground_truth}) {
    warnings.insert(warnings.begin(), dataset->warnings.begin(), dataset->warnings.end());
  }
}

// The ground truth path of each sequence, if `directory` contains several.
std::vector<fs::path> ListSequences(const fs::path& directory) {
  if (!FindMotFile(directory).empty()) return {};
  std::vector<fs::path> sequences = ListMotSequences(directory);
  if (!sequences.empty()) return sequences;
  sequences = ListFiles(directory, ".txt");
  std::erase_if(sequences, [](const fs::path& file) { return !IsMotFile(file); });
  return sequences;
}

// Searches the output layouts of MOTChallenge, TrackEval, `vinea count` and `vinea adapt`; empty if
// absent.
fs::path FindPredictionFile(const fs::path& directory, const std::string& name) {
  for (const fs::path& file :
       {directory / (name + ".txt"), directory / "data" / (name + ".txt"),
        directory / name / "tracks.txt", directory / "count" / name / "tracks.txt"}) {
    if (IsFile(file)) return file;
  }
  return FindMotFile(directory / name);
}

std::string GetSequenceName(const fs::path& ground_truth) {
  if (IsDirectory(ground_truth)) return ToAbsolutePath(ground_truth).filename().string();
  return (ground_truth.stem() == "gt" ? GetSequenceDirectory(ground_truth).filename()
                                      : ground_truth.stem())
      .string();
}

}  // namespace

void DetectionMetricsOptions::Check() const {
  CheckRange("min_iou", min_iou, kMinIouThreshold, 1);
  // AR10 needs that many.
  CheckRange("max_detections", max_detections, 10);
}

void TrackingMetricsOptions::Check() const { CheckRange("min_iou", min_iou, kMinIouThreshold, 1); }

DetectionEvaluation EvaluateDetections(const EvaluationPaths& paths,
                                       const DetectionMetricsOptions& options) {
  options.Check();
  const DatasetPair datasets =
      ReadDatasetPair(paths.ground_truth, paths.predictions, paths.images, options.masks);
  DetectionMetrics metrics =
      ComputeDetectionMetrics(datasets.ground_truth, datasets.predictions, options);
  AddReaderWarnings(datasets, metrics.warnings);
  return {std::move(metrics), FindSourceVideo(datasets.ground_truth, paths.images)};
}

std::vector<SequenceMetrics> EvaluateTracks(const EvaluationPaths& paths,
                                            const TrackingMetricsOptions& options) {
  options.Check();
  std::vector<fs::path> ground_truth_paths = ListSequences(paths.ground_truth);
  const bool has_multiple_sequences = ground_truth_paths.size() > 1;
  if (ground_truth_paths.empty()) ground_truth_paths = {paths.ground_truth};
  std::vector<SequenceMetrics> sequences;
  for (const fs::path& ground_truth : ground_truth_paths) {
    const std::string name = GetSequenceName(ground_truth);
    const fs::path prediction_file = FindPredictionFile(paths.predictions, name);
    if (prediction_file.empty() && has_multiple_sequences) {
      throw InputError(
          "{0}: has no results for the sequence {1}; give a directory with {1}.txt or "
          "{1}/tracks.txt",
          paths.predictions.string(), name);
    }
    const DatasetPair datasets = ReadDatasetPair(
        ground_truth, prediction_file.empty() ? paths.predictions : prediction_file, {}, false);
    sequences.push_back(
        {name, ComputeTrackingMetrics(datasets.ground_truth, datasets.predictions, options)});
    AddReaderWarnings(datasets, sequences.back().metrics.warnings);
  }
  return sequences;
}

}  // namespace vinea
