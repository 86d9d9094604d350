#include "vinea/report/train_report.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "vinea/core/files.h"
#include "vinea/dataset/csv_row.h"
#include "vinea/report/eval_page.h"
#include "vinea/report/line_chart.h"
#include "vinea/report/page.h"

namespace vinea {
namespace {

// A row for each step, with its loss and any validation AP50.
std::string FormatMetricsCsv(const TrainModelResult& result) {
  const TrainingResult& training = result.training;
  std::string text = "step,loss";
  for (const auto& [name, metrics] : result.validation)
    text += "," + FormatTextCell("AP50 " + name);
  for (const auto [index, loss] : std::views::enumerate(training.losses)) {
    text += fmt::format("\n{},{:.4f}", index + 1, loss);
    const auto round = std::ranges::find(training.rounds, index + 1, &ValidationRound::step);
    text += round == training.rounds.end() ? std::string(result.validation.size(), ',')
                                           : fmt::format(",{:.4f}", fmt::join(round->ap50, ","));
  }
  return text + '\n';
}

// The curves, and each validation set's images with the most errors.
std::string RenderTrainPage(const TrainModelResult& result) {
  const TrainingResult& training = result.training;
  const auto format_percent = [](double fraction) { return fmt::format("{:.1f}", 100 * fraction); };
  LineChart ap50{"Step", "AP50"};
  nlohmann::json sets = nlohmann::json::array();
  for (const auto& [name, metrics] : result.validation) {
    ap50.lines.push_back({name});
    for (const ValidationRound& round : training.rounds) {
      ap50.lines.back().points.emplace_back(round.step, 100 * round.ap50.at(sets.size()));
    }
    sets.push_back({{"name", name},
                    {"image_count", metrics.images},
                    {"ap50", format_percent(metrics.ap50)},
                    {"ap", format_percent(metrics.ap)},
                    {"worst", DrawWorstImages(metrics)}});
  }
  return RenderPage(
      "train.html",
      {{"title", "Training"},
       {"step_count", training.losses.size()},
       {"selected_step", training.selected_step},
       {"score_threshold", fmt::format("{:.2f}", training.model.score_threshold)},
       {"licence", training.model.licence},
       {"sets", std::move(sets)},
       {"ap50", LayOutChart(ap50)},
       {"loss", LayOutChart({"Step", "Loss", {{"", SmoothLossCurve(training.losses)}}})}});
}

}  // namespace

void WriteTrainingResult(TrainModelResult& result, const std::filesystem::path& output_directory) {
  SaveModel(result.training.model, output_directory / kModelFile);
  WriteFileAtomically(output_directory / "metrics.csv", FormatMetricsCsv(result));
  WriteFileAtomically(output_directory / "report.html", RenderTrainPage(result));
}

}  // namespace vinea
