#include "vinea/adapt/adapt_model.h"

#include <fmt/format.h>

#include <ranges>

#include "vinea/baselines/adapt_paper.h"
#include "vinea/cli/choices.h"
#include "vinea/cli/command.h"
#include "vinea/cli/recipe_file.h"
#include "vinea/cli/train_options.h"
#include "vinea/core/error.h"
#include "vinea/report/adapt_report.h"

namespace vinea::cli {
namespace {

constexpr const char* kDefaultRecipe = "default";

AdaptResult RunRecipe(std::span<const std::filesystem::path> inputs, const std::string& name,
                      const AdaptOptions& options, Invocation& invocation) {
  options.Check();
  if (!options.source) {
    throw InputError("--recipe {} trains on a labelled source set. Give one with --source", name);
  }
  if (invocation.IsSpecified("--model") || invocation.IsSpecified("--teacher") ||
      invocation.IsSpecified("--refine") || options.keyframes || options.use_boxes) {
    throw InputError(
        "a recipe names its own models and refiner, and reads no labels of the target. Leave out "
        "--model, --teacher, --refine, --keyframes and --use-boxes, or change a copy of the "
        "recipe");
  }
  Recipe recipe = ReadRecipe(name, options.device);
  if (invocation.IsSpecified("--pictures")) recipe.image_budget = options.image_budget;
  for (Recipe::Network* network : {&recipe.detector, &recipe.segmenter}) {
    if (options.steps) network->training.steps = network->target_steps = *options.steps;
    network->training.checkpoint_s = options.checkpoint_s;
  }
  const OutputDirectory& output = invocation.GetOutput();
  RecipeResult result = AdaptByRecipe(inputs, *options.source, recipe, output.GetCheckpointPath(),
                                      invocation.Context());
  WriteRecipeResult(result, output.GetStagingPath());
  return std::move(result.adaptation);
}

AdaptResult RunDefault(std::span<const std::filesystem::path> inputs, const AdaptOptions& options,
                       Invocation& invocation) {
  const OutputDirectory& output = invocation.GetOutput();
  AdaptResult result =
      AdaptModel(inputs, options, output.GetCheckpointPath(), invocation.Context());
  WriteAdaptResult(result, output.GetStagingPath());
  return result;
}

int Run(Invocation& invocation) {
  std::vector<std::filesystem::path> inputs;
  AdaptOptions options;
  std::string recipe = kDefaultRecipe;
  invocation.AddArgument("INPUT", inputs,
                         "Videos, images, directories of frames or images, or datasets");
  invocation.AddOption("--model", options.model,
                       "The model to adapt: a file, fast, open or accurate");
  invocation.AddOption(
      "--teacher", options.teacher,
      "The model that labels the keyframes and predicts the masks; by default accurate for a "
      "non-commercial model, and otherwise open-accurate");
  invocation.AddOption("--licence", options.licence,
                       "The license of the inputs, to record in the model");
  invocation.AddOption("--source", options.source, "A labelled dataset to train on as well");
  invocation.AddOption("--keyframes", options.keyframes,
                       "A MOT file of manual boxes on some frames of the video");
  invocation.AddOption("--use-boxes", options.use_boxes,
                       "Train on the boxes of the inputs that are datasets");
  AddRefineOption(invocation, options.refine);
  invocation.AddOption("--pictures", options.image_budget,
                       "The approximate maximum number of frames and images to label and train on");
  invocation.AddOption(
      "--steps", options.steps,
      "Optimizer steps, each on 16 samples; by default 3 for each training image, from 100 to 300, "
      "or 700 with --use-boxes");
  invocation.AddOption("--recipe", recipe,
                       "default; paper, for the published system; or a recipe file");
  AddDeviceOption(invocation, options.device);
  AddCheckpointOption(invocation, options.checkpoint_s);
  invocation.Parse();

  const AdaptResult result = recipe == kDefaultRecipe
                                 ? RunDefault(inputs, options, invocation)
                                 : RunRecipe(inputs, recipe, options, invocation);
  invocation.Commit(
      {{"model_sha256", result.model.hash}, {"start_model_sha256", result.start_sha256}});
  invocation.Print(fmt::format("Kept the {} model. {}", result.selection.keep_new ? "new" : "old",
                               result.selection.reason));
  for (const auto& [before, after] :
       std::views::zip(result.old_counts, result.GetSelectedCounts())) {
    invocation.Print(fmt::format("{}: {} bunches ({} before)", after.result.video,
                                 after.result.GetCount(), before.result.GetCount()));
  }
  return invocation.Finish(result.GetReadErrors());
}

const Registration kAdapt(
    {.name = "adapt",
     .help = "Adapt a model to a vineyard from its videos or images, with no labels",
     .example = "row.mp4 -o my-vineyard",
     .run = Run});

}  // namespace
}  // namespace vinea::cli
