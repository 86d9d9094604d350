#include "vinea/survey/run_survey.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "vinea/cli/command.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/report/count_files.h"
#include "vinea/report/survey_files.h"
#include "vinea/survey/estimate_text.h"
#include "vinea/survey/sheet_template.h"

namespace vinea::cli {
namespace {

namespace fs = std::filesystem;

int WriteTemplate(Invocation& invocation, const fs::path& video_directory) {
  const fs::path output = invocation.GetValues().at("output").get<std::string>();
  const fs::path sheet = ToLowerCase(output.extension()) == ".csv"
                             ? output
                             : (output.empty() ? video_directory : output) / "survey.csv";
  const int video_count = WriteSurveyTemplate(video_directory, sheet);
  invocation.Print(fmt::format(
      "Listed {} {}. Fill in length_m, and block_length_m or else area_ha and row_spacing_m. Add "
      "hand_count, bunch_g and vine_spacing_m where you have them.",
      video_count, video_count == 1 ? "video" : "videos"));
  invocation.Print(fmt::format("Sheet: {}", sheet.string()));
  return kExitSuccess;
}

template <typename Estimate>
void PrintEstimate(Invocation& invocation, std::string_view name, const Estimate& estimate) {
  invocation.Print(fmt::format("{}: {}", name, FormatEstimate(estimate).ToString()));
  for (const FormattedEstimate& text : FormatUnitYields(estimate))
    invocation.Print("  " + text.ToString());
  for (const std::string& note : GetEstimateNotes(estimate)) invocation.Print("  " + note);
}

int Run(Invocation& invocation) {
  fs::path path;
  bool make_template = false;
  std::vector<fs::path> manual_edit_paths;
  SurveyOptions options{.cluster = invocation.GetCluster()};
  invocation.AddArgument("SHEET", path, "A CSV or .xlsx file with a line for each filmed stretch");
  invocation.AddOption("--template", make_template,
                       "SHEET is a directory: list its videos in a new survey.csv there, or at -o");
  invocation.AddOption("--model", options.model, "A model file, or the name of a bundled model");
  invocation.AddOption("--corrections", manual_edit_paths,
                       "A file saved from a report; may be repeated");
  invocation.AddOption("--min-score", options.min_score, "As for count");
  invocation.AddOption("--detect-hz", options.detect_hz, "As for count");
  invocation.AddOption("--rows-behind", options.rows_behind, "As for count");
  invocation.Parse();
  if (make_template) return WriteTemplate(invocation, path);

  options.Check();
  SurveySheet sheet = ReadSheet(path);
  options.manual_edits = ReadManualEdits(manual_edit_paths);
  OutputDirectory& output = invocation.GetOutput();
  const SurveyResult result =
      RunSurvey(std::move(sheet), options, output, WriteCountFiles, invocation.Context());
  WriteSurveyFiles(result, output.GetStagingPath());
  invocation.Commit({{"model_sha256", result.model_sha256}});

  if (result.cached_count > 0) {
    invocation.Context().notify(fmt::format("Kept the earlier counts of {} of {} videos.",
                                            result.cached_count, result.videos.size()));
  }
  for (const std::string& warning : result.GetAllWarnings()) invocation.Warn(warning);
  for (size_t i = 0; i < result.sheet.blocks.size(); ++i) {
    PrintEstimate(invocation, result.sheet.blocks[i].name, result.estimate.blocks[i]);
  }
  if (result.sheet.blocks.size() > 1 || result.estimate.is_partly_reviewed) {
    PrintEstimate(invocation, "Total", result.estimate);
  }
  return invocation.Finish(result.GetReadErrors());
}

const Registration kSurvey({.name = "survey",
                            .help = "Count the videos of a sheet, and estimate each block's yield",
                            .example = "videos/survey.csv -o harvest",
                            .run = Run});

}  // namespace
}  // namespace vinea::cli
