#include "vinea/count/count_video.h"

#include <fmt/format.h>

#include "vinea/baselines/networks/embedding.h"
#include "vinea/cli/caller_options.h"
#include "vinea/cli/choices.h"
#include "vinea/cli/command.h"
#include "vinea/core/error.h"
#include "vinea/report/count_files.h"
#include "vinea/report/overlay.h"

namespace vinea::cli {
namespace {

void PrintCount(const CountResult& result, Invocation& invocation) {
  const int count = result.GetCount();
  const std::optional<CountRange> range = result.ComputeCountRange();
  invocation.Print(fmt::format(
      "{} {} in {} frames{}", count, count == 1 ? "bunch" : "bunches", result.decoded_frame_count,
      range && range->low < range->high
          ? fmt::format(" (likely range {} to {})", range->low, range->high)
          : ""));
  if (const auto class_counts = result.CountByClass(); class_counts.size() > 1) {
    for (const auto& [name, class_count] : class_counts) {
      invocation.Print(fmt::format("  {:?}: {}", name, class_count));
    }
  }
  if (!result.manual_edit.IsNoOp()) {
    invocation.Print(fmt::format("Before the corrections: {}", result.tracks.size()));
  }
  if (!result.background_bunches.empty()) {
    invocation.Print(
        fmt::format("Left out as hanging in a row behind: {} (--rows-behind counts them)",
                    result.background_bunches.size()));
  }
}

int Run(Invocation& invocation) { return RunCount(invocation, {}); }

const Registration kCount({.name = "count",
                           .help = "Count the bunches in a video of a walk along a row",
                           .example = "row.mp4 --overlay -o row",
                           .run = Run});

}  // namespace

int RunCount(Invocation& invocation, const CallerOptions& caller) {
  std::vector<std::filesystem::path> video_paths;
  std::string model_name = "fast";
  const std::string default_model = model_name;
  std::optional<std::filesystem::path> detections;
  std::vector<std::filesystem::path> manual_edit_paths;
  TrackerKind tracker = TrackerKind::kFlow;
  std::optional<std::filesystem::path> embedding;
  bool overlay = false;
  CountOptions options;
  invocation.AddArgument(
      "VIDEO", video_paths,
      "A video file or a directory of frames, or the chapters of one take in recording order");
  invocation.AddOption("--model", model_name, "A model file, or the name of a bundled model");
  AddTrackerOption(invocation, tracker);
  invocation.AddOption("--colmap", options.colmap,
                       "A COLMAP model of the video, for its poses and points");
  invocation.AddOption("--embedding", embedding, "A file from train-embedding, for deepsort");
  invocation.AddOption("--detections", detections,
                       "A MOT file of boxes to track; no detector runs");
  invocation.AddOption("--overlay", overlay, "Also write overlay.mp4, with the bunches drawn on");
  invocation.AddOption("--min-score", options.min_score,
                       "The minimum score of a counted track; by default the model's threshold");
  invocation.AddOption(
      "--detect-hz", options.detect_hz,
      "The maximum detector rate in frames per second; by default the detector runs about ten "
      "times while a bunch crosses the frame, or at 10 for sfm and 30 for deepsort");
  invocation.AddOption(
      "--start", options.start_s,
      "The time in seconds at which the stretch's first post crosses the image's centre");
  invocation.AddOption("--end", options.end_s, "The same for its last post");
  invocation.AddOption(
      "--length-m", options.length_m,
      "The stretch's length in metres, which gives the bunches' positions and sizes");
  invocation.AddOption("--rows-behind", options.rows_behind,
                       "Also count bunches in background rows");
  invocation.AddOption("--causal", options.causal, "Track online, without using later frames");
  invocation.AddOption("--corrections", manual_edit_paths,
                       "A file of corrections saved from report.html");
  invocation.Parse();
  options = SelectTracker(tracker, std::move(options), embedding);
  options.Check();
  const Take video(video_paths);
  options.manual_edits = ReadManualEdits(manual_edit_paths);
  if (detections && model_name != default_model) {
    throw InputError("--detections replaces --model. Give only one of them.");
  }
  if (caller.make_source && (detections || invocation.IsSpecified("--model"))) {
    throw InputError("detector replaces --model and --detections. Give only one of them.");
  }
  if (!caller.write_files && (overlay || invocation.IsSpecified("-o,--output"))) {
    throw InputError("--output and --overlay cannot be given if write_files is false.");
  }

  std::map<std::string, std::string> hashes;
  if (tracker == TrackerKind::kDeepSort) {
    hashes["embedding_sha256"] = LoadEmbedding(embedding.value_or("")).hash;
  }
  const Context& context = invocation.Context();
  DetectionSource source;
  if (caller.make_source) {
    source = caller.make_source(options, context);
  } else if (detections) {
    source = MakeMotFileSource(*detections, options, context);
  } else {
    const Model model = LoadModel(model_name);
    source = MakeModelSource(model, std::filesystem::path(model_name).filename().string(), options,
                             context);
    hashes["model_sha256"] = model.hash;
  }
  // Opened first, so that an unusable output directory is refused before the count.
  const std::filesystem::path directory =
      caller.write_files ? invocation.GetOutput().GetStagingPath() : "";
  const CountResult result = CountVideo(video, source, options, context);
  if (caller.write_files) {
    WriteCountFiles(result, directory);
    if (overlay) WriteOverlay(video, result, directory / "overlay.mp4", context);
    invocation.Commit(hashes);
  }
  if (caller.on_count) caller.on_count(result);

  for (const std::string& warning : result.warnings) invocation.Warn(warning);
  PrintCount(result, invocation);
  return invocation.Finish(result.read_errors);
}

}  // namespace vinea::cli
