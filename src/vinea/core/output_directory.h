#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

namespace vinea {

// The directory of one result. Files are written under GetStagingPath() and published together by
// Commit(). Files that they would replace move to earlier/1, earlier/2 and so on.
class OutputDirectory {
 public:
  // Creates and locks the directory. Throws InputError if it is unwritable or another run has
  // locked it. `run` is a key that identifies this run to HasResumableRun().
  explicit OutputDirectory(std::filesystem::path path, std::string_view run = {});
  OutputDirectory(const OutputDirectory&) = delete;
  OutputDirectory& operator=(const OutputDirectory&) = delete;
  // Without a Commit(), removes everything that it created except checkpoints.
  ~OutputDirectory();

  // Whether `run` was interrupted in `path` and left checkpoints, and the directory is unlocked.
  [[nodiscard]] static bool HasResumableRun(const std::filesystem::path& path,
                                            std::string_view run);

  [[nodiscard]] const std::filesystem::path& GetPath() const { return path_; }

  // The directory in which to write the result. It is initially empty.
  [[nodiscard]] std::filesystem::path GetStagingPath() const;

  // The checkpoint directory. It persists after an interrupted run. Commit() removes it if this
  // function was called.
  [[nodiscard]] std::filesystem::path GetCheckpointPath() const;

  // Publishes the result, with a run.json of `record` (the command, options, seed and the model's
  // hash) and vinea's version.
  void Commit(const nlohmann::json& record);

  // The directory to which Commit() moved superseded files; empty if there were none.
  [[nodiscard]] const std::filesystem::path& GetBackupPath() const { return backup_path_; }

 private:
  void PublishFiles();
  void ReleaseResources() noexcept;

  std::filesystem::path path_;
  std::filesystem::path backup_path_;
  // The directories that the constructor created, innermost first.
  std::vector<std::filesystem::path> created_directories_;
  int lock_fd_ = -1;
  mutable bool uses_checkpoints_ = false;
};

}  // namespace vinea
