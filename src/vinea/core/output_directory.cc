#include "vinea/core/output_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/core/version.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr const char* kRecordFile = "run.json";
constexpr const char* kBackupDirectory = "earlier";
constexpr const char* kWorkDirectory = ".vinea-work";
constexpr const char* kCheckpointDirectory = ".vinea-work/checkpoints";
constexpr const char* kRunKeyFile = ".vinea-work/run";
// The staging directory is renamed to this once it is complete.
constexpr const char* kReadyDirectory = ".vinea-work/ready";

void SyncPath(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some network file systems cannot sync a directory, and return EINVAL.
  const int error_number = file < 0 || (fsync(file) != 0 && errno != EINVAL) ? errno : 0;
  if (file >= 0) close(file);
  if (error_number != 0) {
    throw std::system_error(error_number, std::generic_category(),
                            path.string() + ": cannot be written");
  }
}

// Writeback starts for all files before the first fsync, so that they share journal commits.
void SyncTree(const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_symlink()) continue;
    paths.push_back(entry.path());
    if (const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
      sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
      close(file);
    }
  }
  for (const fs::path& path : paths) SyncPath(path);
  SyncPath(directory);
}

// True for a dangling symbolic link too.
bool PathExists(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

// Returns the locked file descriptor, or -1 if another run holds the lock.
int LockDirectory(const fs::path& path) {
  const int directory_fd = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory_fd < 0) throw std::system_error(errno, std::generic_category());
  // Any other error means that the file system does not support locks, which is acceptable.
  if (flock(directory_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return directory_fd;
  close(directory_fd);
  return -1;
}

std::set<std::string> ListEntryNames(const fs::path& directory) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) names.insert(entry.path().filename());
  return names;
}

nlohmann::json ReadRunRecord(const fs::path& directory) {
  if (!fs::is_regular_file(directory / kRecordFile)) return nlohmann::json::object();
  auto record = ParseJson(ReadFile(directory / kRecordFile), directory / kRecordFile);
  return record.is_object() ? record : nlohmann::json::object();
}

// The entries that the new files would replace, and the other files of the same command's previous
// result, which could be mistaken for part of the new one.
std::set<std::string> ListSupersededNames(const fs::path& directory, const fs::path& ready_path) {
  const std::set<std::string> new_names = ListEntryNames(ready_path);
  nlohmann::json previous_record = ReadRunRecord(directory);
  const bool same_command = previous_record["command"] == ReadRunRecord(ready_path)["command"];
  const nlohmann::json& previous_files = previous_record["files"];
  std::set<std::string> names = ListEntryNames(directory);
  std::erase_if(names, [&](const std::string& name) {
    return !new_names.contains(name) &&
           (!same_command ||
            std::find(previous_files.begin(), previous_files.end(), name) == previous_files.end());
  });
  return names;
}

}  // namespace

OutputDirectory::OutputDirectory(fs::path path, std::string_view run) : path_(std::move(path)) {
  try {
    for (fs::path ancestor = path_; !ancestor.empty() && !PathExists(ancestor);
         ancestor = ancestor.parent_path()) {
      created_directories_.push_back(ancestor);
    }
    fs::create_directories(path_);
    lock_fd_ = LockDirectory(path_);
    if (lock_fd_ < 0) {
      throw InputError("{}: another run is writing here. Wait for it, or choose another directory.",
                       path_.string());
    }
    if (PathExists(path_ / kBackupDirectory) && !fs::is_directory(path_ / kBackupDirectory)) {
      throw std::system_error(std::make_error_code(std::errc::file_exists));
    }
    if (nlohmann::json previous_record = ReadRunRecord(path_);
        previous_record["format_version"].is_number() &&
        previous_record["format_version"] > kFormatVersion && previous_record.contains("command")) {
      throw InputError(
          "{}: holds a result of a newer vinea. Update vinea, or choose another directory.",
          path_.string());
    }
    // Completes the commit of a run that was killed during PublishFiles().
    if (PathExists(path_ / kReadyDirectory)) PublishFiles();
    backup_path_.clear();
    fs::remove_all(GetStagingPath());
    fs::create_directories(GetStagingPath());
    fs::create_directories(path_ / kCheckpointDirectory);
    if (!run.empty()) WriteFileAtomically(path_ / kRunKeyFile, run);
  } catch (const std::system_error& error) {
    ReleaseResources();
    throw InputError("{}: cannot be used as the output directory: {}. Choose another with -o.",
                     path_.string(), error.code().message());
  } catch (const InputError&) {
    ReleaseResources();
    throw;
  }
}

OutputDirectory::~OutputDirectory() { ReleaseResources(); }

bool OutputDirectory::HasResumableRun(const fs::path& path, std::string_view run) {
  std::error_code error;
  if (!fs::is_regular_file(path / kRunKeyFile, error) ||
      fs::is_empty(path / kCheckpointDirectory, error) || error ||
      ReadFile(path / kRunKeyFile) != run) {
    return false;
  }
  const int directory_fd = LockDirectory(path);
  return directory_fd >= 0 && close(directory_fd) == 0;
}

fs::path OutputDirectory::GetStagingPath() const { return path_ / kWorkDirectory / "staging"; }

fs::path OutputDirectory::GetCheckpointPath() const {
  uses_checkpoints_ = true;
  return path_ / kCheckpointDirectory;
}

void OutputDirectory::Commit(const nlohmann::json& record) {
  nlohmann::json run = record;
  run["format_version"] = kFormatVersion;
  run["version"] = GetVersion();
  run["files"] = ListEntryNames(GetStagingPath());
  WriteFileAtomically(GetStagingPath() / kRecordFile, DumpJson(run, 2) + "\n");
  SyncTree(GetStagingPath());
  fs::rename(GetStagingPath(), path_ / kReadyDirectory);
  PublishFiles();
  // The rename is atomic, so a kill cannot leave partially deleted checkpoints to resume from.
  if (uses_checkpoints_) fs::rename(GetCheckpointPath(), GetStagingPath());
  fs::remove_all(GetStagingPath());
  created_directories_.clear();
}

void OutputDirectory::PublishFiles() {
  const fs::path ready_path = path_ / kReadyDirectory;
  // run.json is moved out first and moved in last, so it never accompanies a partial result.
  if (std::set<std::string> superseded_names = ListSupersededNames(path_, ready_path);
      !superseded_names.empty()) {
    int number = 1;
    while (PathExists(path_ / kBackupDirectory / std::to_string(number))) ++number;
    backup_path_ = path_ / kBackupDirectory / std::to_string(number);
    fs::create_directories(backup_path_);
    if (superseded_names.erase(kRecordFile) > 0)
      fs::rename(path_ / kRecordFile, backup_path_ / kRecordFile);
    for (const std::string& name : superseded_names) fs::rename(path_ / name, backup_path_ / name);
    SyncPath(backup_path_);
  }
  std::set<std::string> new_names = ListEntryNames(ready_path);
  const bool has_record = new_names.erase(kRecordFile) > 0;
  for (const std::string& name : new_names) fs::rename(ready_path / name, path_ / name);
  if (has_record) fs::rename(ready_path / kRecordFile, path_ / kRecordFile);
  fs::remove(ready_path);
  SyncPath(path_);
}

void OutputDirectory::ReleaseResources() noexcept {
  // rmdir fails on a non-empty directory, which is then kept.
  if (lock_fd_ >= 0) {
    std::error_code ignored;
    fs::remove_all(GetStagingPath(), ignored);
    if (rmdir((path_ / kCheckpointDirectory).c_str()) == 0 || errno == ENOENT)
      fs::remove(path_ / kRunKeyFile, ignored);
    rmdir((path_ / kWorkDirectory).c_str());
  }
  for (const fs::path& directory : created_directories_) rmdir(directory.c_str());
  if (lock_fd_ >= 0) close(lock_fd_);
}

}  // namespace vinea
