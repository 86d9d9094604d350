#include "vinea/train/validation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "vinea/core/files.h"
#include "vinea/infer/detect_images.h"
#include "vinea/train/checkpoint.h"
#include "vinea/train/training_sets.h"

namespace vinea {
namespace {

constexpr float kMinPredictionScore = 0.01F;
constexpr float kMinThreshold = 0.2F;
constexpr float kMaxThreshold = 0.6F;
constexpr int kWorstImageCount = 4;

}  // namespace

ValidationResult ValidateModel(const Model& model, const Dataset& ground_truth,
                               const Context& context) {
  std::vector<AnnotatedImage> images = ground_truth.images;
  for (AnnotatedImage& image : images) image.annotations.clear();
  Dataset predictions =
      DetectInImages(std::move(images), model, {{.min_score = kMinPredictionScore}}, context)
          .dataset;
  // A model of other classes is scored only on whether it locates the objects.
  DetectionMetrics metrics =
      ComputeDetectionMetrics(ground_truth, predictions,
                              {.ignore_classes = model.classes != ground_truth.classes,
                               .worst_image_count = kWorstImageCount});
  return {std::move(predictions), std::move(metrics)};
}

float CalibrateScoreThreshold(const Dataset& predictions, const Dataset& ground_truth) {
  std::vector<float> scores;
  for (const AnnotatedImage& image : predictions.images) {
    for (const Annotation& box : image.annotations)
      scores.push_back(static_cast<float>(box.score.value_or(0)));
  }
  std::ranges::sort(scores, std::greater());
  const auto object_count = static_cast<size_t>(CountObjects(ground_truth));
  return std::clamp(object_count < scores.size() ? scores[object_count] : 0, kMinThreshold,
                    kMaxThreshold);
}

TrainingValidator::TrainingValidator(std::vector<ValidationSet> sets, const Context& context)
    : sets_(std::move(sets)), context_(context) {}

void TrainingValidator::Attach(TrainingJob& job) {
  if (sets_.empty()) return;
  std::string contents;
  for (const ValidationSet& set : sets_) contents += ComputeSha256(ComputeFingerprint(set.dataset));
  job.validation_fingerprint = ComputeSha256(contents);
  job.validate = [this](int step, const Model& model) {
    std::vector<float> ap50;
    std::vector<std::string> summaries;
    for (const auto& [set, result] : std::views::zip(sets_, Validate(step, model))) {
      ap50.push_back(static_cast<float>(result.metrics.ap50));
      summaries.push_back(fmt::format("{} {:.1f}", set.name, 100 * ap50.back()));
    }
    context_.notify(fmt::format("Step {}, AP50: {}.", step, fmt::join(summaries, ", ")));
    return ap50;
  };
}

const std::vector<ValidationResult>& TrainingValidator::Validate(int step, const Model& model) {
  if (step == last_step_) return last_results_;
  last_results_.clear();
  for (const ValidationSet& set : sets_) {
    last_results_.push_back(ValidateModel(model, set.dataset, context_));
  }
  last_step_ = step;
  return last_results_;
}

}  // namespace vinea
