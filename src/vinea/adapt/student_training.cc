#include "vinea/adapt/student_training.h"

#include <algorithm>

#include "vinea/train/training_sets.h"
#include "vinea/train/validation.h"

namespace vinea {
namespace {

// The sampling weight of the source set, relative to 1 for the pseudo-labels.
constexpr double kSourceWeight = 0.4;
// Relative to the architecture's learning rate for training from a pretrained backbone.
constexpr float kLearningRateFactor = 0.35F;

// An adapted model no longer detects fragments of a large bunch, so it can run at a larger input
// scale, which raises its recall on small bunches.
constexpr float kAdaptedInputScale = 1.7F;

int ChooseStepCount(const Dataset& labels, const AdaptOptions& options) {
  constexpr int kStepsPerImage = 3;
  if (options.steps) return *options.steps;
  // Manual annotations benefit from more steps than pseudo-labels do, and may be of a new fruit.
  if (options.use_boxes) return 700;
  return std::clamp(kStepsPerImage * static_cast<int>(labels.images.size()), 100, 300);
}

}  // namespace

TrainingResult TrainStudent(const Model& student, const Dataset& labels, const AdaptInputs& inputs,
                            const AdaptOptions& options, const std::filesystem::path& checkpoint,
                            const Context& context) {
  const Architecture& architecture = FindArchitecture(student.architecture);
  TrainingJob job{.start = student,
                  .sets = {{labels}},
                  .options = {.steps = ChooseStepCount(labels, options),
                              .learning_rate = kLearningRateFactor * architecture.learning_rate,
                              .scale_jitter = 1.7F,
                              .photometric_jitter = 0.6F,
                              .checkpoint_s = options.checkpoint_s,
                              .cached_sample_count = 600,
                              .device = options.device},
                  .checkpoint = checkpoint};
  if (inputs.source_set) job.sets.push_back({*inputs.source_set, kSourceWeight});
  FitModelToSets(job);
  if (!architecture.large_backbone) job.start.zoom = kAdaptedInputScale;
  job.start.trained_on.push_back(fmt::format("{} steps of adaptation on {} images{}",
                                             job.options.steps, labels.images.size(),
                                             inputs.source_set ? " and a source set" : ""));
  TrainingResult result = Train(job, context);
  // Pseudo-labels are soft targets, which keep the scale of the scores. A threshold fitted to their
  // number would depend on how many faint bunches this footage has, and misfit other videos.
  result.model.score_threshold =
      options.use_boxes || options.keyframes
          ? CalibrateScoreThreshold(ValidateModel(result.model, labels, context).predictions,
                                    labels)
          : student.score_threshold;
  return result;
}

}  // namespace vinea
