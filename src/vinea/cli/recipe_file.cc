#include "vinea/cli/recipe_file.h"

#include "vinea/cli/choices.h"
#include "vinea/cli/train_options.h"
#include "vinea/core/error.h"
#include "vinea/model/program_directory.h"
#include "vinea/model/pytorch.h"

namespace vinea::cli {
namespace {

namespace fs = std::filesystem;

void ApplyRecipeFile(Recipe& recipe, const fs::path& file) {
  Parser parser;
  for (const auto& [key, network] :
       {std::pair<std::string, Recipe::Network*>("--detector", &recipe.detector),
        {"--segmenter", &recipe.segmenter}}) {
    parser.AddOption(key, network->name, {});
    parser.AddOption(key + "-epochs", network->epochs, {});
    parser.AddOption(key + "-target-steps", network->target_steps, {});
    AddTrainOptions(parser, key + "-", network->training);
  }
  parser.AddOption("--skip", recipe.skip, {});
  parser.AddOption("--min-score", recipe.min_score, {});
  parser.AddOption("--pictures", recipe.image_budget, {});
  parser.AddOption("--target-rate", recipe.target_rate, {});
  AddGeometryOption(parser, recipe.geometry);
  AddRefineOption(parser, recipe.refine);
  AddTrackerOption(parser, recipe.tracker);
  parser.ParseArguments({.command = "adapt"}, {"--config=" + file.string()});
}

}  // namespace

Recipe ReadRecipe(const std::string& name, Device device) {
  CheckTrainingAvailable(device);
  const fs::path bundled = GetBundledDirectory() / "recipes";
  fs::path file = bundled / (name + ".toml");
  if (name.contains('/') || !fs::exists(file)) file = name;
  if (!fs::is_regular_file(file)) {
    throw InputError("{}: no such recipe. Give default, paper, paper-full or a recipe file", name);
  }
  Recipe recipe;
  ApplyRecipeFile(recipe, bundled / "paper.toml");
  ApplyRecipeFile(recipe, file);
  for (Recipe::Network* network : {&recipe.detector, &recipe.segmenter}) {
    network->training.device = device;
    if (network->name.ends_with(".safetensors")) network->name = file.parent_path() / network->name;
  }
  return recipe;
}

}  // namespace vinea::cli
