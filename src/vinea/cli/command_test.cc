#include "vinea/cli/command.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"

namespace vinea::cli {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

int RunFakeCommand(Invocation& invocation) {
  std::string input;
  invocation.AddArgument("INPUT", input, "The outcome to simulate");
  invocation.Parse();
  WriteFileAtomically(invocation.GetOutput().GetStagingPath() / "result.txt", input);
  if (input == "bad") throw InputError("bad: not a video.");
  if (input == "bug") throw std::logic_error("a bug");
  invocation.Context().progress({"Trying", "frames", 1, 1});
  invocation.Commit({{"model_sha256", "abc"}});
  invocation.Print("7 bunches");
  return invocation.Finish(std::vector<std::string>(input == "damaged" ? 1 : 0, "a part is lost."));
}

const Registration kFakeCommand(
    {.name = "trial run", .help = "Try it", .example = "x", .run = RunFakeCommand});

// Runs the program in an empty working directory.
class CommandTest : public testing::Test {
 protected:
  CommandTest() { fs::current_path(directory_.GetPath()); }
  ~CommandTest() override { fs::current_path(previous_directory_); }

  int RunAndCapture(const std::vector<std::string>& arguments) {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = RunProgram(arguments);
    stdout_text_ = testing::internal::GetCapturedStdout();
    stderr_text_ = testing::internal::GetCapturedStderr();
    return status;
  }

  fs::path previous_directory_ = fs::current_path();
  ScopedTestDirectory directory_;
  std::string stdout_text_;
  std::string stderr_text_;
};

TEST_F(CommandTest, WritesRunRecordToGeneratedOutputDirectory) {
  EXPECT_EQ(RunAndCapture({"trial", "run", "good", "--seed", "5"}), 0);
  const fs::path output_directory = fs::directory_iterator(".")->path().filename();
  EXPECT_THAT(output_directory.string(),
              testing::MatchesRegex("vinea-trial-run-[0-9]{8}-[0-9]{6}"));
  EXPECT_EQ(stdout_text_, "7 bunches\nResults: " + output_directory.string() + "\n");
  EXPECT_EQ(stderr_text_, "Trying: 1 of 1 frames\n");
  const auto run = nlohmann::json::parse(ReadFile(output_directory / "run.json"));
  EXPECT_EQ(run["command"], "trial run");
  EXPECT_EQ(run["seed"], 5);
  EXPECT_EQ(run["options"]["input"], "good");
  EXPECT_EQ(run["model_sha256"], "abc");

  EXPECT_EQ(RunAndCapture({"trial", "run", "good", "--quiet"}), 0);
  EXPECT_EQ(stderr_text_, "");
  EXPECT_EQ(std::distance(fs::directory_iterator("."), {}), 2);
}

TEST_F(CommandTest, MapsEachOutcomeToExitStatus) {
  EXPECT_EQ(RunAndCapture({"trial", "run", "bad"}), 2);
  EXPECT_EQ(stdout_text_ + stderr_text_, "vinea: bad: not a video.\n");
  EXPECT_EQ(RunAndCapture({"trial", "run", "bug"}), 1);
  EXPECT_EQ(RunAndCapture({"trial", "run", "good", "--threads", "0"}), 2);
  EXPECT_EQ(RunAndCapture({"trial", "run", "good", "--seed", "-1"}), 2);
  EXPECT_EQ(RunAndCapture({"trial"}), 2);
  EXPECT_EQ(RunAndCapture({"trail"}), 2);
  EXPECT_EQ(RunAndCapture({}), 2);
  EXPECT_TRUE(fs::is_empty("."));

  EXPECT_EQ(RunAndCapture({"trial", "run", "damaged", "-o", "out", "--quiet"}), 3);
  EXPECT_EQ(stderr_text_, "vinea: warning: a part is lost.\n");
  EXPECT_EQ(ReadFile("out/result.txt"), "damaged");
}

TEST_F(CommandTest, HelpPrintsSummaryAndExample) {
  EXPECT_EQ(RunAndCapture({"--help"}), 0);
  EXPECT_THAT(stdout_text_, testing::ContainsRegex("trial run +Try it"));
  EXPECT_EQ(RunAndCapture({"help", "trial", "run"}), 0);
  EXPECT_THAT(stdout_text_, HasSubstr("Example: vinea trial run x"));
}

}  // namespace
}  // namespace vinea::cli
