#include "vinea/server/job_runner.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "vinea/adapt/adapt_model.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/report/adapt_report.h"
#include "vinea/report/count_files.h"
#include "vinea/report/page.h"
#include "vinea/report/survey_files.h"
#include "vinea/report/survey_page.h"
#include "vinea/survey/estimate_text.h"
#include "vinea/survey/run_survey.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kResultDirectory = "results";
constexpr const char* kAdaptedDirectory = "adapted";
// Exists from the request until the adaptation ends.
constexpr const char* kAdaptationRequestFile = ".vinea-adapt";

// Spread over the sheet. Adaptation counts each video twice, and needs only a sample.
std::vector<fs::path> SelectAdaptationVideos(const SurveySheet& sheet) {
  const size_t video_count = std::min<size_t>(sheet.lines.size(), 8);
  std::set<fs::path> videos;
  for (size_t i = 0; i < video_count; ++i)
    videos.insert(sheet.lines[i * sheet.lines.size() / video_count].video_files.front());
  return {videos.begin(), videos.end()};
}

Json DescribeResult(const SurveyResult& result) {
  const FormattedEstimate total = FormatEstimate(result.estimate);
  Json json = {{"value", total.value},
               {"unit", total.unit},
               {"range", total.range},
               {"unit_yields", Json::array()},
               {"notes", GetEstimateNotes(result.estimate)},
               {"has_map", false}};
  for (const FormattedEstimate& text : FormatUnitYields(result.estimate))
    json["unit_yields"].push_back(text.value + " " + text.unit);
  for (const auto* warnings : {&result.sheet.warnings, &result.warnings}) {
    for (const std::string& warning : *warnings) json["notes"].push_back(warning);
  }
  for (size_t i = 0; i < result.sheet.blocks.size(); ++i) {
    const BlockEstimate& block = result.estimate.blocks[i];
    json["blocks"].push_back({{"name", result.sheet.blocks[i].name},
                              {"text", FormatEstimate(block).ToString()},
                              {"notes", GetEstimateNotes(block)}});
  }
  for (size_t i = 0; i < result.videos.size(); ++i) {
    const FilmedStretch& stretch = result.sheet.At(result.sheet.lines[i]);
    const StretchCount& count = result.videos[i].count;
    if (stretch.position) json["has_map"] = true;
    json["lines"].push_back(
        {{"number", result.sheet.lines[i].number},
         {"video", stretch.video},
         {"text",
          stretch.tally ? fmt::format("{} seen", stretch.tally->GetEditedCount()) : "left out"},
         {"report", PercentEncodePath(GetReportPath(result.videos[i]))},
         {"warnings", stretch.tally ? count.warnings : std::vector{count.read_error}}});
  }
  return json;
}

// Every edit makes a new result, so the server's own earlier ones are not kept.
void RemoveServedBackup(const fs::path& backup) {
  const fs::path record = backup / "run.json";
  if (backup.empty() || !fs::exists(record) ||
      !ParseJson(ReadFile(record), record).contains("served"))
    return;
  fs::remove_all(backup);
  std::error_code error_if_not_empty;
  fs::remove(backup.parent_path(), error_if_not_empty);
}

}  // namespace

JobRunner::JobRunner(SurveyDirectory& directory, const ServeOptions& options,
                     const Context& context)
    : directory_(directory),
      options_(options),
      context_(context),
      status_({{"errors", Json::array()}}) {
  context_.progress = [this, report_progress = context.progress](const Progress& progress) {
    std::string text =
        fmt::format("{}: {}{} {}", progress.stage, progress.done,
                    progress.total > 0 ? fmt::format(" of {}", progress.total) : "", progress.unit);
    if (!progress.detail.empty()) text += fmt::format(", {}", progress.detail);
    SetStatus("progress", {{"text", text}, {"done", progress.done}, {"total", progress.total}});
    report_progress(progress);
  };
}

void JobRunner::SetStatus(const char* key, Json value) {
  const std::scoped_lock lock(mutex_);
  status_[key] = std::move(value);
}

std::string JobRunner::ComputeInputFingerprint() const {
  std::string fingerprint = std::to_string(retry_count_);
  for (const fs::path& file : {directory_.GetSheetPath(), directory_.GetEditsPath()}) {
    std::error_code error_if_missing;
    fingerprint +=
        fmt::format(" {}", fs::last_write_time(file, error_if_missing).time_since_epoch().count());
  }
  return fingerprint;
}

std::string JobRunner::GetModelSource() const {
  const fs::path adapted_model = directory_.GetPath() / kAdaptedDirectory / "model.safetensors";
  return fs::exists(adapted_model) ? adapted_model.string() : options_.model;
}

void JobRunner::RequestAdaptation() {
  WriteFileAtomically(directory_.GetPath() / kAdaptationRequestFile, "");
  RequestRetry();
}

void JobRunner::RunAdaptation(const SurveySheet& sheet) {
  const fs::path request = directory_.GetPath() / kAdaptationRequestFile;
  if (!fs::exists(request)) return;
  SetStatus("progress", {{"text", "Adapting the model"}});
  try {
    AdaptOptions options{.model = options_.model, .steps = options_.steps};
    options.image_budget = options_.pictures.value_or(options.image_budget);
    OutputDirectory output(directory_.GetPath() / kAdaptedDirectory);
    AdaptResult result =
        AdaptModel(SelectAdaptationVideos(sheet), options, output.GetCheckpointPath(), context_);
    WriteAdaptResult(result, output.GetStagingPath());
    output.Commit(
        {{"command", "adapt"}, {"seed", context_.seed}, {"model_sha256", result.model.hash}});
    SetStatus("adaptation",
              fmt::format("Kept the {} model. {}", result.selection.keep_new ? "new" : "old",
                          result.selection.reason));
  } catch (const std::exception& error) {
    SetStatus("adaptation", fmt::format("The adaptation failed: {}", error.what()));
  }
  fs::remove(request);
}

Json JobRunner::UpdateResults(SurveySheet sheet) {
  const SurveyOptions options{.model = GetModelSource(),
                              .manual_edits = directory_.ReadEdits(),
                              .ignore_stale_edits = true};
  OutputDirectory output(directory_.GetPath() / kResultDirectory);
  SurveyResult result = RunSurvey(std::move(sheet), options, output, WriteCountFiles, context_);

  std::vector<std::string> stale_ids;
  std::vector<std::string> stale_videos;
  for (const ManualEdit& edit : options.manual_edits) {
    const auto get_id = [](const SurveyedVideo& video) { return video.count.result_id; };
    if (std::ranges::contains(result.videos, edit.result_id, get_id)) continue;
    stale_ids.push_back(edit.result_id);
    if (edit.HasManualInput()) stale_videos.push_back(edit.video);
  }
  WriteSurveyFiles(result, output.GetStagingPath());
  {
    const std::scoped_lock lock(mutex_);
    output.Commit({{"command", "survey"},
                   {"served", true},
                   {"options", {{"model", options.model}}},
                   {"seed", context_.seed},
                   {"model_sha256", result.model_sha256}});
  }
  RemoveServedBackup(output.GetBackupPath());
  // The command line would reject them.
  if (!stale_ids.empty()) directory_.ArchiveEdits(stale_ids);
  if (!stale_videos.empty()) {
    SetStatus("notice", fmt::format("The corrections for {} were made for an earlier count, and no "
                                    "longer apply. They are kept in corrections-unused.json.",
                                    fmt::join(stale_videos, ", ")));
  }
  return DescribeResult(result);
}

void JobRunner::RunPendingJobs() {
  const std::string fingerprint = ComputeInputFingerprint();
  if (std::exchange(polled_fingerprint_, fingerprint) != fingerprint ||
      fingerprint == finished_fingerprint_)
    return;
  Json outcome = {{"progress", nullptr}, {"error", nullptr}, {"errors", Json::array()}};
  try {
    if (directory_.ReadTable().rows.empty()) {
      outcome["result"] = nullptr;
    } else {
      SurveySheet sheet = ReadSheet(directory_.GetSheetPath());
      SetStatus("errors", Json::array());
      RunAdaptation(sheet);
      outcome["result"] = UpdateResults(std::move(sheet));
    }
  } catch (const SheetError& error) {
    for (const auto& [line, message] : error.GetErrors())
      outcome["errors"].push_back({{"line", line}, {"message", message}});
  } catch (const std::exception& error) {
    outcome["error"] = error.what();
  }
  const std::scoped_lock lock(mutex_);
  status_.update(outcome);
  finished_fingerprint_ = fingerprint;
}

Json JobRunner::DescribeStatus() const {
  const std::scoped_lock lock(mutex_);
  Json status = status_;
  status["is_current"] = finished_fingerprint_ == ComputeInputFingerprint() &&
                         status["error"].is_null() && status["errors"].empty();
  if (!status.contains("adaptation"))
    status["adaptation"] = GetModelSource() == options_.model ? "" : "The model has been adapted.";
  return status;
}

std::optional<std::string> JobRunner::ReadResultFile(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  std::error_code error;
  // Resolves ".." and symbolic links, and is empty if the file is missing.
  const fs::path file = fs::canonical(directory_.GetPath() / path, error);
  const fs::path root = fs::canonical(directory_.GetPath() / kResultDirectory, error);
  if (error || !file.native().starts_with((root / "").native()) || !fs::is_regular_file(file))
    return std::nullopt;
  return ReadFile(file);
}

}  // namespace vinea
