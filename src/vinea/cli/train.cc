#include "vinea/train/train_model.h"

#include <charconv>
#include <ranges>

#include "vinea/cli/command.h"
#include "vinea/cli/train_options.h"
#include "vinea/core/error.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/report/train_report.h"

namespace vinea::cli {
namespace {

std::vector<double> ParseWeights(const std::string& text) {
  std::vector<double> weights;
  for (const auto token : std::views::split(text, ',')) {
    const std::string_view field = TrimWhitespace(std::string_view(token));
    double& weight = weights.emplace_back();
    if (std::from_chars(field.begin(), field.end(), weight).ptr != field.end() || field.empty()) {
      throw InputError("--weights {}: expected positive numbers with commas between them", text);
    }
  }
  return weights;
}

int Run(Invocation& invocation) {
  std::vector<std::filesystem::path> datasets;
  TrainModelOptions options;
  TrainOptions& training = options.training;
  invocation.AddArgument("DATASET", datasets, "Labelled images, in any supported format");
  invocation.AddOption(
      "--arch", options.architecture,
      "mobilenetv4-lite, as in fast; mobilenetv4-small; dinov2-small, as in accurate; "
      "yolov5n, s, m, l or x; or maskrcnn-r18, -r50 or -r101");
  invocation.AddOption("--backbone", options.backbone,
                       "Pretrained weights for --arch: a name on the hub, or a directory");
  invocation.AddOption("--model", options.model,
                       "A model to fine-tune: a file, fast, accurate or open");
  invocation.AddOption(
      "--partner", options.ensemble_member,
      "An ensemble member: a fast model to store in the result and fuse boxes with");
  invocation.AddOption("--licence", options.licence,
                       "The license of the data, to record in the model");
  std::string weights;
  invocation.AddOption("--weights", weights,
                       "The relative number of samples from each dataset, such as 3,1");
  invocation.AddOption("--validation", options.validation,
                       "A validation dataset that replaces the datasets' own val splits");
  invocation.AddOption(
      "--validate,!--no-validate", options.validate,
      "Keep the weights with the best validation AP50, and calibrate the score threshold");
  invocation.AddOption(
      "--validation-interval", training.validation_interval,
      "Steps between validations; by default a fifth of the run, and at least 100");
  invocation.AddOption("--early-stopping", training.early_stopping_rounds,
                       "Stop after this many validations without improvement; 0 disables it");
  invocation.AddOption("--teacher", options.teacher, "A model to distil into the new one");
  invocation.AddOption("--unlabelled", options.unlabeled, "Images that only --teacher supervises");
  invocation.AddOption("--distillation-weight", training.distillation_weight,
                       "The weight of the loss on the teacher's predictions");
  invocation.AddOption("--feature-weight", training.feature_weight,
                       "The weight of the loss on a DINOv2 teacher's features");
  invocation.AddOption(
      "--lora-rank", training.lora_rank,
      "For dinov2-small: fine-tune the backbone by LoRA of this rank; 0 keeps it frozen");
  AddTrainOptions(invocation, "--", training);
  AddDeviceOption(invocation, training.device);
  invocation.AddOption("--rendered", training.rendered_fraction,
                       "The fraction of samples with rendered grapes");
  invocation.AddOption("--masks,!--no-masks", training.masks,
                       "Train a mask head too, if the datasets have masks");
  invocation.AddOption(
      "--shapes", training.shape_probability,
      "The probability that a sample has synthetic shapes, for masks of other objects");
  invocation.AddOption("--cached-views", training.cached_sample_count,
                       "For dinov2-small: the number of samples whose features are cached");
  AddCheckpointOption(invocation, training.checkpoint_s);
  invocation.Parse();
  options.weights = ParseWeights(weights);

  TrainModelResult result = TrainModel(
      datasets, options, invocation.GetOutput().GetCheckpointPath(), invocation.Context());
  WriteTrainingResult(result, invocation.GetOutput().GetStagingPath());
  invocation.Commit({{"model_sha256", result.training.model.hash}});
  for (const auto& [name, metrics] : result.validation) {
    invocation.Print(
        fmt::format("{}: AP50 {:.1f}, AP {:.1f}", name, 100 * metrics.ap50, 100 * metrics.ap));
  }
  invocation.Print("Model: " + (invocation.GetOutput().GetPath() / kModelFile).string());
  return invocation.Finish();
}

const Registration kTrain({.name = "train",
                           .help = "Train a model on labelled images",
                           .example = "wgisd/train.txt -o my-model",
                           .run = Run});

}  // namespace
}  // namespace vinea::cli
