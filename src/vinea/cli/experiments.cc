#include "vinea/baselines/experiments.h"

#include <fmt/format.h>

#include <map>

#include "vinea/cli/command.h"
#include "vinea/cli/recipe_file.h"
#include "vinea/cli/train_options.h"

namespace vinea::cli {
namespace {

struct Budget {
  std::string recipe;
  // The detectors that experiment 1 trains besides the recipe's, and their fraction of its steps.
  std::vector<std::string> other_detectors;
  double step_fraction = 1;
};

int Run(Invocation& invocation) {
  const std::map<std::string, Budget> budgets = {
      {"smoke", {"paper-smoke", {"yolov5n"}}},
      // For about the same time, since a step takes three times as long.
      {"reduced", {"paper", {"yolov5s"}, 0.35}},
      {"paper", {"paper-full", {"yolov5n", "yolov5m", "yolov5l", "yolov5x"}}}};
  ExperimentOptions options{.budget = "reduced"};
  std::string recipe;
  Device device = Device::kCpu;
  invocation.AddOption("--budget", options.budget, "For a smoke test, for two cores, or for a GPU")
      .choices = {"smoke", "reduced", "paper"};
  invocation.AddOption("--data", options.data,
                       "The directory that contains wgisd, clips, stills and tomato");
  invocation.AddOption("--recipe", recipe, "A recipe file that overrides the budget's");
  invocation.AddOption("--only", options.only, "The number of the one experiment to run");
  AddDeviceOption(invocation, device);
  invocation.Parse();
  const Budget& budget = budgets.at(options.budget);
  options.recipe = ReadRecipe(recipe.empty() ? budget.recipe : recipe, device);
  for (const std::string& name : budget.other_detectors) {
    Recipe::Network& other = options.other_detectors.emplace_back(options.recipe.detector);
    other.name = name;
    other.training.steps = std::max(1, cvRound(budget.step_fraction * other.training.steps));
  }

  const auto results = RunExperiments(options, invocation.GetOutput(), invocation.Context());
  invocation.Commit();
  for (const ExperimentResult& result : results) {
    invocation.Print(
        fmt::format("{}. {}\n{}", result.number, result.title, FormatExperimentCsv(result)));
  }
  return invocation.Finish();
}

const Registration kExperimentsCommand({.name = "experiments",
                                        .help = "Run the paper's seven experiments",
                                        .example = "--data data -o experiments",
                                        .run = Run});

}  // namespace
}  // namespace vinea::cli
