#include "vinea/survey/cluster_tasks.h"

#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/source_fingerprint.h"
#include "vinea/count/detection_source.h"
#include "vinea/media/video_hash.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// MessagePack stores binary data and non-UTF-8 names without escaping.
std::string SerializeMessage(const Json& message) {
  std::string bytes;
  Json::to_msgpack(message, bytes);
  return bytes;
}

// Returns -1 for a directory of frames.
int64_t GetFileSize(const fs::path& video) {
  std::error_code error;
  return static_cast<int64_t>(fs::file_size(video, error));
}

Json MakeTask(const Take& video) {
  Json files = Json::array();
  for (const fs::path& file : video.GetPaths()) {
    files.push_back({{"path", fs::absolute(file).string()}, {"size", GetFileSize(file)}});
  }
  return {{"version", GetSourceFingerprint()}, {"files", std::move(files)}};
}

[[noreturn]] void ThrowWorkerFileMismatch(const std::string& file) {
  throw InputError(
      "{}: a worker finds another file there, or none. Put it on storage that every machine sees "
      "at that path, and do not change it during the survey.",
      file);
}

void DistributeTasks(const Cluster& cluster, const std::vector<std::string>& tasks,
                     std::string_view stage, const TaskResultCallback& on_result,
                     const Context& context) {
  if (tasks.empty()) return;
  int64_t completed_count = 0;
  context.progress({stage, "videos", completed_count, std::ssize(tasks)});
  cluster(tasks, [&](size_t index, const std::string& response) {
    // An empty response means an unreadable video. The survey retries it and reports the error.
    if (!response.empty()) on_result(index, response);
    context.progress({stage, "videos", ++completed_count, std::ssize(tasks)});
  });
}

void WriteResultFiles(const std::string& response, const fs::path& directory) {
  const Json files = Json::from_msgpack(response);
  for (const auto& [name, file] : files.items()) {
    const auto& bytes = file.get_binary();
    WriteFileAtomically(directory / fs::path(name).filename(),
                        std::string(bytes.begin(), bytes.end()));
  }
}

std::string RunHashTask(const Take& video) {
  try {
    return ComputeVideoHash(video);
  } catch (const InputError&) {
    return "";
  }
}

std::string RunCountTask(const Json& task, const Take& video, const fs::path& scratch_directory,
                         const CountWriter& write_count, const Context& context) {
  const std::string model_source = task.at("model");
  if (fs::path(model_source).is_absolute() && !fs::exists(model_source))
    ThrowWorkerFileMismatch(model_source);
  const Model model = LoadModel(model_source);
  if (model.hash != task.at("model_sha256").get<std::string>())
    ThrowWorkerFileMismatch(model_source);

  const auto get_number = [&](const char* key) {
    return task.at(key).is_null() ? std::nullopt : std::optional(task.at(key).get<double>());
  };
  const CountOptions options{.min_score = task.at("min_score").get<float>(),
                             .detect_hz = get_number("detect_hz"),
                             .rows_behind = task.at("rows_behind"),
                             .start_s = get_number("start_s"),
                             .end_s = get_number("end_s"),
                             .length_m = get_number("length_m")};
  const StretchCount count =
      CountStretch(video, MakeModelSource(model, task.at("name"), options, context), options,
                   write_count, scratch_directory, context);
  if (count.result_id.empty()) return "";
  if (!ManualEdit{.result_id = count.result_id}.IsForVideo(task.at("hash").get<std::string>())) {
    ThrowWorkerFileMismatch(video.ToString());
  }
  Json files;
  for (const fs::path& file : fs::directory_iterator(scratch_directory)) {
    const std::string bytes = ReadFile(file);
    files[file.filename().string()] = Json::binary({bytes.begin(), bytes.end()});
  }
  return SerializeMessage(files);
}

}  // namespace

void HashOnCluster(const SurveySheet& sheet, const Cluster& cluster, StretchCache& cache,
                   const Context& context) {
  std::vector<std::string> tasks;
  std::vector<std::string> fingerprints;
  for (const SurveySheet::Line& line : sheet.lines) {
    try {
      const Take video(line.video_files);
      const std::string fingerprint = ComputeVideoFingerprint(video);
      if (cache.HasHash(fingerprint)) continue;
      fingerprints.push_back(fingerprint);
      tasks.push_back(SerializeMessage(MakeTask(video)));
    } catch (const InputError&) {
      // A missing video is reported when the survey counts it.
      continue;
    }
  }
  const auto on_result = [&](size_t index, const std::string& hash) {
    cache.SetHash(fingerprints.at(index), hash);
  };
  DistributeTasks(cluster, tasks, "Reading", on_result, context);
}

int CountOnCluster(std::span<const CountJob> jobs, const Model& model, const SurveyOptions& options,
                   const StretchCache& cache, const Context& context) {
  const auto to_json = [](std::optional<double> number) { return number ? Json(*number) : Json(); };
  const bool is_bundled = IsBundledModel(options.model);
  const Json settings = {
      {"model", is_bundled ? options.model : fs::absolute(options.model).string()},
      {"model_sha256", model.hash},
      {"name", options.GetModelName()},
      {"min_score", options.min_score.value_or(model.score_threshold)},
      {"detect_hz", to_json(options.detect_hz)},
      {"rows_behind", options.rows_behind},
      {"seed", context.seed}};
  std::vector<std::string> tasks;
  std::vector<const CountJob*> pending_jobs;
  for (const CountJob& job : jobs) {
    if (job.options.video_hash.empty() || cache.HasCount(job)) continue;
    Json task = MakeTask(job.video);
    task.update(settings);
    task.update({{"hash", job.options.video_hash},
                 {"start_s", to_json(job.options.start_s)},
                 {"end_s", to_json(job.options.end_s)},
                 {"length_m", to_json(job.options.length_m)}});
    tasks.push_back(SerializeMessage(task));
    pending_jobs.push_back(&job);
  }
  int counted_video_count = 0;
  const auto on_result = [&](size_t index, const std::string& response) {
    cache.Store(*pending_jobs.at(index), std::bind_front(WriteResultFiles, std::cref(response)));
    ++counted_video_count;
  };
  DistributeTasks(options.cluster, tasks, "Counting", on_result, context);
  return counted_video_count;
}

std::string RunSurveyTask(const std::string& task, const fs::path& scratch_directory,
                          const CountWriter& write_count, Context context) {
  const Json request = Json::from_msgpack(task);
  if (const std::string version = request.at("version"); version != GetSourceFingerprint()) {
    throw InputError(
        "A worker's vinea was built from other sources ({:.12}) than the survey's ({:.12}). "
        "Install the same on all.",
        GetSourceFingerprint(), version);
  }
  std::vector<fs::path> paths;
  for (const Json& file : request.at("files")) {
    const fs::path& path = paths.emplace_back(file.at("path").get<std::string>());
    if (!fs::exists(path) || GetFileSize(path) != file.at("size").get<int64_t>())
      ThrowWorkerFileMismatch(path);
  }
  const Take video(std::move(paths));
  if (!request.contains("hash")) return RunHashTask(video);
  context.seed = request.at("seed");
  return RunCountTask(request, video, scratch_directory, write_count, context);
}

}  // namespace vinea
