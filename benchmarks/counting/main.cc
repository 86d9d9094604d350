#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <opencv2/core/utility.hpp>
#include <span>
#include <string>
#include <vector>

#include "benchmarks/counting/ablations.h"
#include "benchmarks/counting/fit.h"
#include "benchmarks/counting/generate.h"
#include "benchmarks/counting/ground_truth.h"
#include "benchmarks/counting/shell.h"
#include "benchmarks/counting/summary.h"
#include "vinea/core/error.h"
#include "vinea/dataset/mot.h"
#include "vinea/media/ffmpeg_log_guard.h"

namespace vinea::benchmark {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsage = R"(Usage: vinea-counting-benchmark COMMAND ...

  generate DATA OUTPUT tuning|test [NAME_FILTER]
      Writes the sequences that OUTPUT/tuning or OUTPUT/test lacks.
  score SEQUENCES RESULTS [PROGRAM [OPTION...]]
      Runs `PROGRAM count VIDEO OPTION... -o RESULTS/NAME` on each sequence, and scores
      RESULTS/NAME/tracks.txt. In an option, {} is the sequence's directory, as in
      `--detections {}/det.txt`. Without PROGRAM, scores the existing results.
  ablate SEQUENCES
      Scores the default tracker on the cached detections, and then with each part changed.
  fit SEQUENCES
      Fits the tracker's weights, and prints them for src/vinea/track/tracker_options.cc.
  phone DATA OUTPUT FFMPEG
      Writes 1080p and 4K videos. FFMPEG is an ffmpeg program with libx264 and libx265.
)";

void RunCount(const fs::path& sequence, const fs::path& result_directory,
              std::span<const std::string> program_and_options) {
  std::string command = fmt::format("{} count {} -o {}", QuoteArgument(program_and_options.front()),
                                    QuoteArgument((sequence / "video.mp4").string()),
                                    QuoteArgument(result_directory.string()));
  for (std::string option : program_and_options.subspan(1)) {
    if (const size_t index = option.find("{}"); index != std::string::npos)
      option.replace(index, 2, sequence.string());
    command += " " + QuoteArgument(option);
  }
  const fs::path log = result_directory.string() + ".log";
  // NOLINTNEXTLINE(bugprone-command-processor,concurrency-mt-unsafe): the arguments are quoted.
  if (std::system(fmt::format("{} >{} 2>&1", command, QuoteArgument(log.string())).c_str()) != 0) {
    throw InputError("{} failed; its output is in {}.", command, log.string());
  }
}

void ScoreSequences(const fs::path& sequences_directory, const fs::path& results_directory,
                    std::span<const std::string> program_and_options) {
  std::map<std::string, TrackingMetrics> metrics_by_sequence;
  fs::create_directories(results_directory);
  for (const fs::path& sequence : ListMotSequences(sequences_directory)) {
    const std::string name = sequence.filename().string();
    if (!program_and_options.empty())
      RunCount(sequence, results_directory / name, program_and_options);
    const TrackingMetrics& metrics = metrics_by_sequence[name] =
        ScoreSequence(ReadMotSequence(sequence / "gt.txt", {}),
                      ReadMotSequence(results_directory / name / "tracks.txt", {}));
    fmt::print("{:28} true {:2}  count {:2}  HOTA {:4.1f}\n", name, metrics.true_count,
               metrics.count, 100 * metrics.ComputeHota());
  }
  if (metrics_by_sequence.empty())
    throw InputError("{}: has no sequence.", sequences_directory.string());
  fmt::print("\n{}", FormatSummary(metrics_by_sequence));
}

int RunCommand(std::span<const std::string> arguments) {
  const size_t count = arguments.size();
  if (count >= 3 && arguments[0] == "score") {
    ScoreSequences(arguments[1], arguments[2], arguments.subspan(3));
  } else if ((count == 4 || count == 5) && arguments[0] == "generate" &&
             (arguments[3] == "tuning" || arguments[3] == "test")) {
    const Split split = arguments[3] == "test" ? Split::kTest : Split::kTuning;
    GenerateSequences(LoadSources(arguments[1], split), split,
                      fs::path(arguments[2]) / arguments[3], count == 5 ? arguments[4] : "");
  } else if (count == 2 && arguments[0] == "ablate") {
    fmt::print("{}", RunAblations(arguments[1]));
  } else if (count == 2 && arguments[0] == "fit") {
    fmt::print("{}", FitTrackerWeights(arguments[1]));
  } else if (count == 4 && arguments[0] == "phone") {
    GeneratePhoneVideos(LoadSources(arguments[1], Split::kTuning), arguments[2], arguments[3]);
  } else {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace vinea::benchmark

int main(int argc, char** argv) try {
  const vinea::FfmpegLogGuard log_guard;
  // Sequences are generated in parallel, and each OpenCV call is small.
  cv::setNumThreads(0);
  return vinea::benchmark::RunCommand(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
