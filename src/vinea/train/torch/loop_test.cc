#include "vinea/train/torch/loop.h"

#include <gtest/gtest.h>

#include <numeric>

#include "vinea/train/testing.h"
#include "vinea/train/torch/weight_average.h"

namespace vinea {
namespace {

TEST(RunTraining, LowersTheLoss) {
  const ScopedTestDirectory directory;
  const auto losses = RunTraining(MakeSmallJob(directory, 20), {.threads = 2}).losses;
  ASSERT_EQ(losses.size(), 20);
  EXPECT_LT(std::reduce(losses.end() - 3, losses.end()),
            0.75 * std::reduce(losses.begin(), losses.begin() + 3));
}

struct Interruption {};

TEST(RunTraining, ResumesToTheSameModelAndOnlyFromItsOwnCheckpoint) {
  const ScopedTestDirectory directory;
  TrainingJob job = MakeSmallJob(directory, 3);
  job.options.batch = 6;
  job.options.micro_batch = 2;
  job.options.ema_decay = 0.9F;
  const TrainingResult uninterrupted = RunTraining(job, {.threads = 2});

  std::vector<std::string> notices;
  Context context{.threads = 2,
                  .notify = [&](std::string_view notice) { notices.emplace_back(notice); }};
  Context interrupting_context = context;
  interrupting_context.progress = [](const Progress&) { throw Interruption(); };
  std::filesystem::remove(job.checkpoint);
  EXPECT_THROW(static_cast<void>(RunTraining(job, interrupting_context)), Interruption);
  const TrainingResult resumed = RunTraining(job, context);
  EXPECT_EQ(notices, std::vector<std::string>{"Resuming training from step 1."});
  EXPECT_EQ(resumed.losses, uninterrupted.losses);
  EXPECT_TRUE(resumed.model.weights == uninterrupted.model.weights);

  interrupting_context.seed = 1;
  EXPECT_THROW(static_cast<void>(RunTraining(job, interrupting_context)), Interruption);
  EXPECT_TRUE(notices.back().contains("restarts from step 0"));
}

TEST(RunTraining, KeepsTheBestRoundAndStopsEarlyAcrossAnInterruption) {
  const ScopedTestDirectory directory;
  TrainingJob job = MakeSmallJob(directory, 50);
  job.options.batch = 2;
  job.options.sample_px = 64;
  job.options.validation_interval = 1;
  job.options.early_stopping_rounds = 2;
  std::map<int, Tensors> weights;
  job.validate = [&](int step, const Model& model) {
    weights[step] = model.weights;
    return std::vector{step == 2 ? 0.9F : 0.5F, 0.1F};
  };
  const auto interrupt = [](const Progress& progress) {
    if (progress.done == 3) throw Interruption();
  };
  EXPECT_THROW(static_cast<void>(RunTraining(job, {.progress = interrupt})), Interruption);
  // With spare threads, later steps are being loaded when it stops.
  const TrainingResult result = RunTraining(job, {.threads = 8});
  EXPECT_EQ(result.losses.size(), 4);
  ASSERT_EQ(result.rounds.size(), 4);
  EXPECT_EQ(result.rounds[1].ap50, (std::vector{0.9F, 0.1F}));
  EXPECT_EQ(result.selected_step, 2);
  EXPECT_TRUE(result.model.weights == weights[2]);
  EXPECT_FALSE(result.model.weights == weights[4]);

  // With other validation sets and no steps left, the checkpoint's best weights compete again.
  job.options.steps = 3;
  static_cast<void>(RunTraining(job, {}));
  job.validation_fingerprint = "other sets";
  const TrainingResult revalidated = RunTraining(job, {});
  EXPECT_EQ(revalidated.rounds.size(), 2);
  EXPECT_EQ(revalidated.selected_step, 2);
}

TEST(RunTraining, SupervisesUnlabeledImagesOnlyByDistillation) {
  const ScopedTestDirectory directory;
  TrainingJob job = MakeSmallJob(directory, 20);
  job.options.batch = 4;
  job.options.sample_px = 192;
  job.options.checkpoint_s = 100;
  job.sets.front().labeled = false;
  job.teacher = LoadModel(kDefaultModel);
  const auto losses = RunTraining(job, {.threads = 2}).losses;
  EXPECT_LT(std::reduce(losses.end() - 3, losses.end()),
            0.75 * std::reduce(losses.begin(), losses.begin() + 3));
  job.options.distillation_weight = 0;
  job.options.steps = 1;
  EXPECT_EQ(RunTraining(job, {.threads = 2}).losses, std::vector{0.0F});
}

TEST(WeightAverage, RampsItsDecayAndResumes) {
  const at::Tensor weight = ToTorch({{1}, {0}});
  WeightAverage average({{"weight", weight}}, 0.9, {});
  weight.fill_(1);
  average.Update(1999);
  const double expected = 1 - 0.9 * (1 - std::exp(-1));
  EXPECT_NEAR(average.GetWeights().at("weight").values[0], expected, 1e-6);
  EXPECT_EQ(WeightAverage({{"weight", weight}}, 0.9, average.GetState()).GetWeights(),
            average.GetWeights());
}

}  // namespace
}  // namespace vinea
