#include "vinea/model/hub.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "vinea/core/files.h"
#include "vinea/core/fingerprint.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/model/download.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWeightsFile = "model.safetensors";
// Stored next to blobs/: the hash of the last download, for a backbone without a pinned hash.
constexpr const char* kLastHashFile = "vinea-sha256";

std::string GetEnvironmentVariable(const char* name, const std::string& default_value = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : default_value;
}

bool IsOffline() {
  const std::string value = GetEnvironmentVariable("HF_HUB_OFFLINE");
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"}, [&](const char* true_value) {
    return strcasecmp(value.c_str(), true_value) == 0;
  });
}

std::string GetHubHome() {
  return GetEnvironmentVariable(
      "HF_HOME",
      GetEnvironmentVariable("XDG_CACHE_HOME", GetEnvironmentVariable("HOME") + "/.cache") +
          "/huggingface");
}

// The hub's own clients keep large files in its blobs/ under their SHA-256, so the cache is shared.
fs::path GetCacheDirectory(const std::string& name) {
  std::string directory = "models";
  for (const fs::path& component : fs::path(name).relative_path())
    directory += "--" + component.string();
  return fs::path(GetEnvironmentVariable("HF_HUB_CACHE", GetHubHome() + "/hub")) / directory;
}

// Empty if there is no such file.
std::string ReadTrimmedText(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) ? std::string(TrimWhitespace(ReadText(file))) : "";
}

std::string GetToken() {
  const std::string token(TrimWhitespace(GetEnvironmentVariable("HF_TOKEN")));
  return token.empty()
             ? ReadTrimmedText(GetEnvironmentVariable("HF_TOKEN_PATH", GetHubHome() + "/token"))
             : token;
}

// The name comes from a model file, which must not be able to request any other URL.
bool IsHubName(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return std::ranges::all_of(name, is_allowed) && std::ranges::count(name, '/') <= 1 &&
         name.find_first_of("./") != 0 && !name.contains("..");
}

std::string GetWeightsUrl(const std::string& name) {
  std::string endpoint = GetEnvironmentVariable("HF_ENDPOINT", "https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return fmt::format("{}/{}/resolve/main/{}", endpoint, name, kWeightsFile);
}

BackboneUnavailable MakeUnavailableError(const std::string& name, std::string_view cause) {
  return BackboneUnavailable(
      "the backbone {} could not be fetched: {}. To supply it yourself, save {} as DIR/{}/{} "
      "and set VINEA_BACKBONES=DIR",
      name, cause, GetWeightsUrl(name), fs::path(name).filename().string(), kWeightsFile);
}

// huggingface_hub reports a repository without this directory as corrupt. vinea reads only blobs/,
// so a failure, as in a read-only cache, is ignored.
void CreateSnapshotsDirectory(const fs::path& cache) {
  std::error_code ignored;
  fs::create_directories(cache / "snapshots", ignored);
}

// Links the blob into its revision, so that the hub's own clients list, reuse and delete it.
void AddSnapshot(const fs::path& cache, const std::string& commit_hash, const std::string& sha256) {
  if (commit_hash.empty()) return;
  const fs::path snapshot = cache / "snapshots" / commit_hash;
  std::error_code error;
  fs::create_directories(snapshot, error);
  if (error) return;
  fs::create_symlink(fs::path("../../blobs") / sha256, snapshot / kWeightsFile, error);
  // An existing ref is kept: its snapshot may hold other files that a client needs offline.
  if (!fs::exists(cache / "refs/main")) WriteFileAtomically(cache / "refs/main", commit_hash);
}

void RemoveIfEmpty(const fs::path& cache) {
  std::error_code ignored;
  if (std::ranges::distance(fs::directory_iterator(cache, ignored)) > 1) return;
  // rmdir() removes only empty directories.
  for (const fs::path& path : {cache / "snapshots", cache, cache.parent_path()})
    rmdir(path.c_str());
}

DownloadedFile DownloadToCache(const fs::path& cache, const Backbone& backbone,
                               const Context& context) {
  if (!IsHubName(backbone.name)) {
    throw BackboneUnavailable(
        "the backbone {:?} is neither a directory with a {} nor a name on the hub", backbone.name,
        kWeightsFile);
  }
  if (IsOffline()) throw MakeUnavailableError(backbone.name, "HF_HUB_OFFLINE is set");
  CreateSnapshotsDirectory(cache);
  try {
    return Download({.name = backbone.name,
                     .url = GetWeightsUrl(backbone.name),
                     .token = GetToken(),
                     .sha256 = backbone.sha256,
                     .partial_path = cache / "vinea.incomplete"},
                    context);
  } catch (const DownloadFailed& error) {
    RemoveIfEmpty(cache);
    throw MakeUnavailableError(backbone.name, error.what());
  }
}

// Returns the file's bytes and their SHA-256. A process hashes an unchanged file only once.
std::pair<std::string, std::string> ReadAndHashFile(const fs::path& path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> hashes_by_fingerprint;
  std::string bytes = ReadFile(path);
  const std::scoped_lock lock(mutex);
  std::string& hash = hashes_by_fingerprint[ComputeFileFingerprint(path)];
  if (hash.empty()) hash = ComputeSha256(bytes);
  return {std::move(bytes), hash};
}

}  // namespace

PretrainedWeights FetchBackbone(const Backbone& backbone, const Context& context) {
  std::vector<fs::path> local_paths = {fs::path(backbone.name) / kWeightsFile};
  if (const std::string directory = GetEnvironmentVariable("VINEA_BACKBONES"); !directory.empty()) {
    local_paths.push_back(directory / fs::path(backbone.name).filename() / kWeightsFile);
  }
  for (const fs::path& path : local_paths) {
    if (!fs::exists(path)) continue;
    const auto [bytes, sha256] = ReadAndHashFile(path);
    if (!backbone.sha256.empty() && sha256 != backbone.sha256) {
      throw InputError("{}: damaged, or not the backbone {}: its SHA-256 should be {}",
                       path.string(), backbone.name, backbone.sha256);
    }
    return {ParseSafetensors(bytes, path.string()).tensors, sha256};
  }

  const fs::path cache = GetCacheDirectory(backbone.name);
  const std::string expected_sha256 =
      backbone.sha256.empty() ? ReadTrimmedText(cache / kLastHashFile) : backbone.sha256;
  if (const fs::path cached = cache / "blobs" / expected_sha256; fs::is_regular_file(cached)) {
    if (const auto [bytes, sha256] = ReadAndHashFile(cached); sha256 == expected_sha256) {
      CreateSnapshotsDirectory(cache);
      return {ParseSafetensors(bytes, cached.string()).tensors, expected_sha256};
    }
  }

  const auto [bytes, commit_hash] = DownloadToCache(cache, backbone, context);
  PretrainedWeights weights{ParseSafetensors(bytes, GetWeightsUrl(backbone.name)).tensors,
                            ComputeSha256(bytes)};
  WriteFileAtomically(cache / "blobs" / weights.sha256, bytes);
  AddSnapshot(cache, commit_hash, weights.sha256);
  if (backbone.sha256.empty()) WriteFileAtomically(cache / kLastHashFile, weights.sha256);
  return weights;
}

Tensors LoadAllWeights(const Model& model, const Context& context) {
  Tensors weights = model.weights;
  if (FindArchitecture(model.architecture).large_backbone) {
    weights.merge(FetchBackbone(model.backbone, context).tensors);
  }
  return weights;
}

}  // namespace vinea
