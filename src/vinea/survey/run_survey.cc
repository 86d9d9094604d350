#include "vinea/survey/run_survey.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/fingerprint.h"
#include "vinea/core/json.h"
#include "vinea/core/source_fingerprint.h"
#include "vinea/count/detection_source.h"
#include "vinea/survey/cluster_tasks.h"
#include "vinea/survey/combine.h"
#include "vinea/survey/duplicate_videos.h"
#include "vinea/survey/stretch_cache.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// One for each line of the sheet.
std::vector<CountJob> MakeCountJobs(const SurveySheet& sheet, const SurveyOptions& options,
                                    StretchCache& cache, const Context& context) {
  std::vector<CountJob> jobs;
  for (const SurveySheet::Line& line : sheet.lines) {
    CountJob& job = jobs.emplace_back(Take(line.video_files), options.ToCountOptions());
    job.options.start_s = sheet.At(line).start_s;
    job.options.end_s = sheet.At(line).end_s;
    job.options.length_m = sheet.At(line).length_m;
    job.options.video_hash = cache.GetVideoHash(job.video);
    context.progress({"Checking", "videos", std::ssize(jobs), std::ssize(sheet.lines)});
  }
  return jobs;
}

// Fails before counting, which can take hours.
void RejectEditsOfUnknownVideos(std::span<const ManualEdit> manual_edits,
                                std::span<const CountJob> jobs) {
  for (const ManualEdit& entry : manual_edits) {
    const auto matches_video = [&](const CountJob& job) {
      return entry.IsForVideo(job.options.video_hash);
    };
    if (!entry.HasManualInput() || std::ranges::any_of(jobs, matches_video)) continue;
    throw InputError(
        "The corrections for {} were made for another result: that video is not in the sheet, or "
        "has changed. Correct the new report, or take that entry out of the file.",
        entry.video);
  }
}

// Lists the videos that had manual edits in the result being replaced, and have none now.
void WarnOfOmittedManualEdits(const fs::path& previous_summary, SurveyResult& result) {
  if (!fs::is_regular_file(previous_summary)) return;
  const nlohmann::json summary = ParseJson(ReadFile(previous_summary), previous_summary);
  if (!summary.contains("corrections")) return;
  std::vector<ManualEdit> previous_edits;
  for (const nlohmann::json& entry : summary["corrections"]) {
    if (!entry.contains("result") || !entry["result"].is_string()) continue;
    previous_edits.push_back({.result_id = entry["result"]});
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < result.videos.size(); ++i) {
    const FilmedStretch& stretch = result.sheet.At(result.sheet.lines[i]);
    if (!stretch.tally || stretch.tally->removed_count) continue;
    const auto is_same_video = [&](const ManualEdit& previous) {
      return previous.IsForVideo(result.videos[i].manual_edit.result_id);
    };
    if (std::ranges::any_of(previous_edits, is_same_video)) names.push_back(stretch.video);
  }
  if (names.empty()) return;
  result.warnings.push_back(fmt::format(
      "The last result here had corrections for {}, and this one has none. Give their file with "
      "--corrections.",
      fmt::join(names, ", ")));
}

// Reports one video's progress as a step of the whole survey.
Context MakeVideoContext(const Context& context, size_t completed_count, size_t video_count) {
  Context video_context = context;
  video_context.progress = [&context, completed_count, video_count](const Progress& step) {
    const std::string detail = fmt::format("{} {} of the next", step.done, step.unit);
    context.progress({"Counting", "videos", static_cast<int64_t>(completed_count),
                      static_cast<int64_t>(video_count), detail});
  };
  return video_context;
}

}  // namespace

SurveyResult RunSurvey(SurveySheet sheet, const SurveyOptions& options,
                       const OutputDirectory& output_directory, const CountWriter& write_count,
                       const Context& context) {
  options.Check();
  const Model model = LoadModel(options.model);
  StretchCache cache(output_directory,
                     HashValues(GetSourceFingerprint(), model.hash,
                                options.min_score.value_or(model.score_threshold),
                                options.detect_hz.value_or(0), options.rows_behind, context.seed));
  if (options.cluster) HashOnCluster(sheet, options.cluster, cache, context);
  const std::vector<CountJob> jobs = MakeCountJobs(sheet, options, cache, context);
  RejectIdenticalFiles(sheet, cache);
  if (!options.ignore_stale_edits) RejectEditsOfUnknownVideos(options.manual_edits, jobs);
  int computed_count = options.cluster ? CountOnCluster(jobs, model, options, cache, context) : 0;

  // Created lazily, since all counts of a rerun may be cached.
  std::optional<DetectionSource> source;
  std::vector<SurveyedVideo> videos;
  for (const CountJob& job : jobs) {
    auto [count, directory] = cache.GetOrCompute(job, [&](const fs::path& count_directory) {
      if (!source) source = MakeModelSource(model, options.GetModelName(), job.options, context);
      ++computed_count;
      return CountStretch(job.video, *source, job.options, write_count, count_directory,
                          MakeVideoContext(context, videos.size(), jobs.size()));
    });
    videos.push_back({std::move(count), std::move(directory)});
    KeepLeastCertainImages(videos);
  }
  if (source) context.progress({"Counting", "videos", std::ssize(jobs), std::ssize(jobs)});
  RejectIdenticalTracks(sheet, videos);
  if (!options.ignore_stale_edits) RejectStaleEdits(options.manual_edits, videos);
  cache.WriteIndex();

  SurveyResult result = CombineStretches(std::move(sheet), std::move(videos), options.manual_edits);
  result.model = options.GetModelName();
  result.model_sha256 = model.hash;
  result.cached_count = static_cast<int>(jobs.size()) - computed_count;
  if (!options.ignore_stale_edits)
    WarnOfOmittedManualEdits(output_directory.GetPath() / "summary.json", result);
  return result;
}

}  // namespace vinea
