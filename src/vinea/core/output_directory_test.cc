#include "vinea/core/output_directory.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/core/version.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

void PublishFiles(const fs::path& path, const char* command, const std::vector<const char*>& names,
                  const char* text) {
  OutputDirectory output(path);
  for (const char* name : names) WriteFileAtomically(output.GetStagingPath() / name, text);
  output.Commit({{"command", command}});
}

TEST(OutputDirectoryTest, FilesAppearOnlyOnCommitWithTheirRecord) {
  const ScopedTestDirectory directory;
  {
    OutputDirectory output(directory / "a/b");
    WriteFileAtomically(output.GetStagingPath() / "labels/x.json", "x");
    WriteFileAtomically(output.GetCheckpointPath() / "step", "1");
    EXPECT_FALSE(fs::exists(directory / "a/b/labels"));
    output.Commit({{"seed", 7}, {"input", "caf\xE9.mp4"}});
    EXPECT_TRUE(output.GetBackupPath().empty());
  }
  EXPECT_EQ(ReadFile(directory / "a/b/labels/x.json"), "x");
  const auto run = nlohmann::json::parse(ReadFile(directory / "a/b/run.json"));
  EXPECT_EQ(run["seed"], 7);
  EXPECT_EQ(run["version"], GetVersion());
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / "a/b"), {}), 2);
}

TEST(OutputDirectoryTest, FailedRunLeavesFileSystemUnchanged) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(OutputDirectory(directory / "a/b/").GetStagingPath() / "x", "half");
  EXPECT_TRUE(fs::is_empty(directory.GetPath()));

  PublishFiles(directory.GetPath(), "count", {"x"}, "first");
  WriteFileAtomically(OutputDirectory(directory.GetPath()).GetStagingPath() / "x", "half");
  EXPECT_EQ(ReadFile(directory / "x"), "first");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.GetPath()), {}), 2);
}

TEST(OutputDirectoryTest, CheckpointsPersistAfterFailedRun) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(OutputDirectory(directory / "a").GetCheckpointPath() / "step", "400");
  const OutputDirectory reopened(directory / "a");
  EXPECT_EQ(ReadFile(reopened.GetCheckpointPath() / "step"), "400");
  EXPECT_TRUE(fs::is_empty(reopened.GetStagingPath()));
}

TEST(OutputDirectoryTest, CheckpointsMatchOnlyTheirRunAndPersistAcrossCommands) {
  const ScopedTestDirectory directory;
  {
    const OutputDirectory running(directory.GetPath(), "train");
    WriteFileAtomically(running.GetCheckpointPath() / "step", "400");
    EXPECT_FALSE(OutputDirectory::HasResumableRun(directory.GetPath(), "train"));
  }
  PublishFiles(directory.GetPath(), "count", {"tracks.txt"}, "tracks");
  EXPECT_TRUE(OutputDirectory::HasResumableRun(directory.GetPath(), "train"));
  EXPECT_FALSE(OutputDirectory::HasResumableRun(directory.GetPath(), "train --seed 1"));
  {
    OutputDirectory resumed(directory.GetPath(), "train");
    EXPECT_EQ(ReadFile(resumed.GetCheckpointPath() / "step"), "400");
    resumed.Commit({{"command", "train"}});
  }
  EXPECT_FALSE(fs::exists(directory / ".vinea-work"));
}

TEST(OutputDirectoryTest, BacksUpReplacedFiles) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(directory / "notes.txt", "mine");
  WriteFileAtomically(directory / "images/mine.jpg", "mine");
  PublishFiles(directory.GetPath(), "count", {"images/1.jpg", "overlay.mp4"}, "first");
  PublishFiles(directory.GetPath(), "count", {"images/1.jpg"}, "second");
  EXPECT_EQ(ReadFile(directory / "notes.txt"), "mine");
  EXPECT_EQ(ReadFile(directory / "earlier/1/images/mine.jpg"), "mine");
  EXPECT_EQ(ReadFile(directory / "earlier/2/images/1.jpg"), "first");
  EXPECT_EQ(ReadFile(directory / "earlier/2/overlay.mp4"), "first");
  EXPECT_FALSE(fs::exists(directory / "overlay.mp4"));
  EXPECT_EQ(ReadFile(directory / "images/1.jpg"), "second");
}

TEST(OutputDirectoryTest, KeepsFilesOfOtherCommands) {
  const ScopedTestDirectory directory;
  PublishFiles(directory.GetPath(), "train", {"model.safetensors"}, "model");
  PublishFiles(directory.GetPath(), "count", {"tracks.txt"}, "tracks");
  EXPECT_EQ(ReadFile(directory / "model.safetensors"), "model");
}

TEST(OutputDirectoryTest, CompletesInterruptedCommit) {
  const ScopedTestDirectory directory;
  WriteFileAtomically(directory / "moved.txt", "new");
  WriteFileAtomically(directory / ".vinea-work/ready/left.txt", "new");
  WriteFileAtomically(directory / ".vinea-work/ready/run.json", "{}");
  const OutputDirectory output(directory.GetPath());
  EXPECT_EQ(ReadFile(directory / "moved.txt"), "new");
  EXPECT_EQ(ReadFile(directory / "left.txt"), "new");
  EXPECT_TRUE(fs::exists(directory / "run.json"));
}

TEST(OutputDirectoryTest, RejectsLockedOrInvalidDirectory) {
  const ScopedTestDirectory directory;
  const OutputDirectory first(directory / "a");
  WriteFileAtomically(first.GetStagingPath() / "x", "x");
  EXPECT_THROW(OutputDirectory(directory / "a"), InputError);
  EXPECT_EQ(ReadFile(first.GetStagingPath() / "x"), "x");
  EXPECT_THROW(OutputDirectory(first.GetStagingPath() / "x"), InputError);
  EXPECT_THROW(OutputDirectory(first.GetStagingPath() / "x/y"), InputError);
}

}  // namespace
}  // namespace vinea
