#include "vinea/adapt/adapt_model.h"

#include <utility>

#include "vinea/adapt/pseudo_labels.h"
#include "vinea/adapt/student_training.h"
#include "vinea/core/artifact_cache.h"
#include "vinea/core/fingerprint.h"
#include "vinea/core/option_check.h"
#include "vinea/core/source_fingerprint.h"
#include "vinea/dataset/io.h"
#include "vinea/model/hub.h"
#include "vinea/model/pytorch.h"
#include "vinea/train/train_model.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

struct Teacher {
  Model model;
  std::string name;
  std::vector<std::string> warnings;
};

// Falls back to self-training if the teacher is unusable.
Teacher SelectTeacher(const Model& student, const AdaptOptions& options, const Context& context) {
  const char* default_name = student.licence.contains("BY-NC") ? kTeacherModel : kOpenTeacherModel;
  const std::string name = options.teacher.empty() ? default_name : options.teacher;
  Teacher teacher{LoadModel(name), name};
  const auto use_student = [&](const std::string& reason) {
    teacher = {student,
               options.model,
               {"The model teaches itself, which gains less, because " + reason + "."}};
  };
  if (teacher.model.classes != student.classes && IsBundledModel(name)) {
    use_student("the bundled teacher has other classes");
  } else if (!teacher.model.onnx && FindArchitecture(teacher.model.architecture).large_backbone) {
    try {
      std::ignore = FetchBackbone(teacher.model.backbone, context);
    } catch (const BackboneUnavailable& error) {
      use_student(error.what());
    }
  }
  if (!CanSegment(teacher.model)) {
    teacher.warnings.emplace_back("The teacher has no mask head, so no masks are made.");
  }
  for (const std::string& warning : teacher.warnings) context.notify(warning);
  return teacher;
}

std::string DescribeLabelSource(const Teacher& teacher, const AdaptInputs& inputs) {
  const bool all_manual =
      inputs.images.empty() && (inputs.videos.empty() || inputs.manual_annotations);
  return (all_manual ? "the given boxes, with masks by " : "") + teacher.name;
}

// Generates the labels, or loads those of an interrupted run with the same inputs.
Detections GetOrGenerateLabels(const AdaptInputs& inputs, std::span<const VideoCount> counts,
                               const Model& student, const Model& teacher,
                               const AdaptOptions& options, const fs::path& checkpoint_directory,
                               const Context& context) {
  const ArtifactCache cache(checkpoint_directory, HashValues(GetSourceFingerprint(), context.seed));
  const std::string fingerprint =
      HashValues(inputs.fingerprint, student.hash, teacher.hash, options.use_boxes,
                 options.image_budget, std::to_underlying(options.refine.refiner));
  if (fs::exists(cache.GetEntryPath("labels", fingerprint))) {
    context.notify("Resuming with the labels of the interrupted run.");
  }
  const fs::path entry = cache.GetOrCompute("labels", fingerprint, [&](const fs::path& directory) {
    const Detections labels =
        GeneratePseudoLabels(inputs, counts, teacher, options, directory / "images", context);
    WriteFileAtomically(directory / "read-errors.txt",
                        fmt::to_string(fmt::join(labels.read_errors, " ")));
    WriteCoco(labels.dataset, directory / "annotations.json");
  });
  // Always read back, so that a resumed run trains on exactly the same numbers.
  Detections labels{ReadDataset(entry / "annotations.json"), {ReadFile(entry / "read-errors.txt")}};
  std::erase(labels.read_errors, "");
  return labels;
}

// Records the sources of `trained`. Returns it as read back from `file`, so that its counts equal
// those of `vinea count`.
Model FinalizeModel(Model trained, const Teacher& teacher, const AdaptInputs& inputs,
                    const fs::path& file) {
  AddTrainingSource(trained, teacher.name, teacher.model);
  for (const TrainingSource& source : inputs.sources) AddTrainingSource(trained, source);
  SaveModel(trained, file);
  return LoadModel(file.string());
}

}  // namespace

void AdaptOptions::Check() const {
  CheckRange("pictures", image_budget, 1, 1e5);
  CheckRange("steps", steps, 1, 1e7);
  CheckRange("checkpoint_seconds", checkpoint_s, 0);
  refine.Check();
}

std::vector<std::string> AdaptResult::GetReadErrors() const {
  std::vector<std::string> errors = label_read_errors;
  for (const VideoCount& count : GetSelectedCounts()) errors.append_range(count.result.read_errors);
  return errors;
}

AdaptResult AdaptModel(std::span<const fs::path> paths, const AdaptOptions& options,
                       const fs::path& checkpoint_directory, const Context& context) {
  options.Check();
  CheckTrainingAvailable(options.device);
  const Model student = LoadModel(options.model);
  // Refuses an ONNX model before any labelling.
  std::ignore = FindArchitecture(student.architecture);
  const AdaptInputs inputs = ReadAdaptInputs(paths, options);
  const Teacher teacher = SelectTeacher(student, options, context);
  AdaptResult result{.model = student,
                     .start_sha256 = student.hash,
                     .teacher = DescribeLabelSource(teacher, inputs),
                     .old_counts = CountVideos(inputs.videos, student, options.model, {}, context),
                     .warnings = teacher.warnings};
  auto [labels, read_errors] = GetOrGenerateLabels(
      inputs, result.old_counts, student, teacher.model, options, checkpoint_directory, context);
  result.labels = std::move(labels);
  result.label_read_errors = std::move(read_errors);
  const auto split = SplitValidationSet(result.labels);
  if (!split) {
    result.selection.reason = split.error();
    return result;
  }

  TrainingResult training = TrainStudent(student, split->training, inputs, options,
                                         checkpoint_directory / "training", context);
  result.losses = std::move(training.losses);
  Model adapted =
      FinalizeModel(std::move(training.model), teacher, inputs, checkpoint_directory / kModelFile);
  result.new_counts = CountVideos(inputs.videos, adapted, "the adapted model", {}, context);

  result.comparison = {
      split->validation,
      MeasureAgreement(student, result.old_counts, result.labels, split->validation, context),
      MeasureAgreement(adapted, result.new_counts, result.labels, split->validation, context)};
  result.selection = SelectModel(result.comparison->old_model, result.comparison->new_model);
  if (result.selection.keep_new) result.model = std::move(adapted);
  return result;
}

}  // namespace vinea
