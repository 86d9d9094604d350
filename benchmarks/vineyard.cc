// From video to kilograms in a rendered vineyard whose yield is known.
//
//   vinea-vineyard DIRECTORY [SEED [STRETCH_METRES [THREADS]]]
//
// The videos are cached in DIRECTORY.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <opencv2/core.hpp>
#include <set>

#include "vinea/core/files.h"
#include "vinea/core/median.h"
#include "vinea/core/thread_budget.h"
#include "vinea/count/demo.h"
#include "vinea/dataset/mot.h"
#include "vinea/report/count_files.h"
#include "vinea/report/survey_files.h"
#include "vinea/survey/estimate_text.h"
#include "vinea/survey/run_survey.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int kStretchCount = 20;
constexpr int kSampledStretchCount = 4;
// A bit for each stretch that is counted by hand and weighed: every fifth.
constexpr uint32_t kSampledStretchMask = 0b00100'00100'00100'00100;
constexpr size_t kWeighedBunchCount = 20;

struct SimulatedStretch {
  std::vector<double> bunches_g;

  // The masses are independent, so the first are an unbiased sample.
  [[nodiscard]] double ComputeSampleMeanG() const {
    const auto end =
        bunches_g.begin() + static_cast<ptrdiff_t>(std::min(kWeighedBunchCount, bunches_g.size()));
    return std::accumulate(bunches_g.begin(), end, 0.0) /
           static_cast<double>(end - bunches_g.begin());
  }
};

// Stretches differ by 30% in their number of bunches, and by 8% in their mean mass; bunches by 35%.
std::vector<SimulatedStretch> SimulateBlock(uint64_t seed, double length_m) {
  cv::RNG rng(0x9E3779B97F4A7C15 * (seed + 1));
  std::vector<SimulatedStretch> stretches(kStretchCount);
  for (SimulatedStretch& stretch : stretches) {
    stretch.bunches_g.resize(cvRound(6 * length_m * std::exp(rng.gaussian(0.3))));
    const double median_g = 170 * std::exp(rng.gaussian(0.08));
    for (double& mass_g : stretch.bunches_g) mass_g = median_g * std::exp(rng.gaussian(0.35));
  }
  return stretches;
}

// Returns the number of bunches visible in the video.
int RenderStretch(int index, int bunch_count, double length_m, const fs::path& directory,
                  const Context& context) {
  if (!fs::exists(directory / "gt.txt")) {
    fs::create_directories(directory);
    WriteSyntheticRow({.seed = context.seed * kStretchCount + index,
                       .bunches = bunch_count,
                       .bunches_per_m = bunch_count / length_m,
                       .size = {640, 360},
                       .frames_per_second = 10,
                       .style_seed = context.seed,
                       .leaf_layers = 0.9},
                      directory, context);
  }
  std::set<int64_t> ids;
  for (const MotRow& row : ReadMotRows(directory / "gt.txt")) ids.insert(row.id);
  return static_cast<int>(ids.size());
}

// Measures the sampling error: the same counts with every subset of stretches as the sample.
void PrintSamplingErrors(Block block, const std::vector<SimulatedStretch>& stretches,
                         double true_kg) {
  std::vector<double> errors;
  int covered_count = 0;
  for (uint32_t sample_mask = 0; sample_mask < 1U << kStretchCount; ++sample_mask) {
    if (std::popcount(sample_mask) != kSampledStretchCount) continue;
    for (size_t i = 0; i < stretches.size(); ++i) {
      const bool sampled = (sample_mask >> i & 1U) != 0;
      block.stretches[i].hand_count =
          sampled ? std::optional<int>(stretches[i].bunches_g.size()) : std::nullopt;
      block.stretches[i].bunch_g =
          sampled ? std::optional(stretches[i].ComputeSampleMeanG()) : std::nullopt;
    }
    const Quantity kg = EstimateYield({&block, 1}).yield_kg.value();
    errors.push_back(std::abs(kg.value / true_kg - 1));
    covered_count +=
        kg.interval && kg.interval->low <= true_kg && true_kg <= kg.interval->high ? 1 : 0;
  }
  const auto compute_percent = [&](auto number) {
    return 100.0 * static_cast<double>(number) / static_cast<double>(errors.size());
  };
  fmt::print(
      "Of all {} choices of {} stretches: median error {:.1f}%, {:.0f}% within 10%, and the "
      "interval holds the truth in {:.0f}%\n",
      errors.size(), kSampledStretchCount, 100 * ComputeMedian(errors),
      compute_percent(std::ranges::count_if(errors, [](double error) { return error <= 0.1; })),
      compute_percent(covered_count));
}

int Run(const fs::path& directory, double length_m, const Context& context) {
  const ThreadBudget budget(context.threads);
  const std::vector<SimulatedStretch> stretches = SimulateBlock(context.seed, length_m);
  std::string sheet = "block,row,video,length_m,hand_count,bunch_g,block_length_m\n";
  double true_kg = 0;
  int total_count = 0;
  int visible_count = 0;
  for (int i = 0; i < kStretchCount; ++i) {
    const std::vector<double>& bunches_g = stretches[i].bunches_g;
    const auto bunch_count = static_cast<int>(bunches_g.size());
    const std::string name = fmt::format("row-{}", i + 1);
    visible_count += RenderStretch(i, bunch_count, length_m, directory / name, context);
    total_count += bunch_count;
    true_kg += std::accumulate(bunches_g.begin(), bunches_g.end(), 0.0) / 1000;
    const bool sampled = (kSampledStretchMask >> i & 1U) != 0;
    sheet += fmt::format(
        "Rendered,{},{}/video.mp4,{},{},{}\n", i + 1, name, length_m,
        sampled ? fmt::format("{},{:.1f}", bunch_count, stretches[i].ComputeSampleMeanG()) : ",",
        kStretchCount * length_m);
  }
  WriteFileAtomically(directory / "sheet.csv", sheet);

  // Cached counts would hide a change to the tracker.
  fs::remove_all(directory / "survey");
  OutputDirectory output(directory / "survey");
  const SurveyResult report =
      RunSurvey(ReadSheet(directory / "sheet.csv"), {}, output, WriteCountFiles, context);
  WriteSurveyFiles(report, output.GetStagingPath());
  output.Commit({{"command", "survey"}});

  const Block& block = report.sheet.blocks.front();
  int tracked_count = 0;
  for (const FilmedStretch& stretch : block.stretches)
    tracked_count += stretch.tally.value().raw_count;
  const double error = report.estimate.yield_kg.value().value / true_kg - 1;
  fmt::print("{} bunches hang, {} come into view, {} are counted, and {:.0f} are estimated\n",
             total_count, visible_count, tracked_count, report.estimate.bunches->value);
  fmt::print("The truth is {:.1f} kg. The estimate is {}, off by {:+.1f}%\n", true_kg,
             FormatEstimate(report.estimate).ToString(), 100 * error);
  PrintSamplingErrors(block, stretches, true_kg);
  return std::abs(error) <= 0.1 ? 0 : 1;
}

}  // namespace
}  // namespace vinea

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "Usage: vinea-vineyard DIRECTORY [SEED [STRETCH_METRES [THREADS]]]\n");
    return 2;
  }
  const uint64_t seed = argc > 2 ? std::stoull(argv[2]) : 0;
  const double length_m = argc > 3 ? std::stod(argv[3]) : 10;
  const int threads = argc > 4 ? std::stoi(argv[4]) : vinea::GetAvailableThreadCount();
  return vinea::Run(std::filesystem::path(argv[1]) / fmt::format("{}-{}m", seed, length_m),
                    length_m, {.threads = threads, .seed = seed});
}
