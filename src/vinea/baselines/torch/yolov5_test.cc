#include <gtest/gtest.h>

#include <numeric>
#include <opencv2/imgproc.hpp>

#include "vinea/baselines/torch/paper_heads.h"
#include "vinea/infer/network.h"
#include "vinea/model/onnx_layers.h"
#include "vinea/synth/row.h"
#include "vinea/train/testing.h"
#include "vinea/train/torch/loop.h"
#include "vinea/train/torch/network.h"

namespace vinea {
namespace {

struct PublishedSize {
  const char* name;
  // At 80 classes, in the table of release 6.0, which rounds to a tenth of a million.
  double parameter_count;
};

class YoloV5 : public testing::TestWithParam<PublishedSize> {};

TEST_P(YoloV5, MatchesPublishedParameterCountAndBackendsAgree) {
  RegisterPaperTorchHeads();
  const Architecture& architecture = FindArchitecture(GetParam().name);
  TorchNetwork network(architecture, {.classes = 80}, {}, 0, at::kFloat);
  double parameter_count = 0;
  for (const auto& [name, tensor] : network.GetParameters())
    parameter_count += static_cast<double>(tensor.numel());
  EXPECT_NEAR(parameter_count / GetParam().parameter_count, 1, 0.02);

  TrainingSample sample;
  cv::cvtColor(RenderedRow({.size = {160, 96}}).Render(40).bgr, sample.rgb, cv::COLOR_BGR2RGB);
  const std::vector<at::Tensor> features = network.RunBackbone({&sample, 1});
  // With initial statistics the activations vanish, and any two networks would agree.
  for (int pass = 0; pass < 30; ++pass)
    static_cast<void>(network.RunTrainingPass(features, {}, true));
  const std::vector<float> expected =
      FromTorch({{"", network.RunInference(features).cells}}).at("").values;
  const Model model{.architecture = GetParam().name,
                    .classes = std::vector<std::string>(80),
                    .weights = network.GetTrainedWeights()};
  const Network onnx(BuildOnnx(model, Head::kBoxes, {}));
  EXPECT_LT(cv::norm(expected, onnx.Run(sample.rgb), cv::NORM_INF), 1e-4);
  EXPECT_GT(cv::norm(expected, onnx.Run(cv::Scalar::all(255) - sample.rgb), cv::NORM_INF), 1e-2);
}

INSTANTIATE_TEST_SUITE_P(Sizes, YoloV5,
                         testing::Values(PublishedSize{"yolov5n", 1.9e6},
                                         PublishedSize{"yolov5s", 7.2e6},
                                         PublishedSize{"yolov5m", 21.2e6},
                                         PublishedSize{"yolov5l", 46.5e6},
                                         PublishedSize{"yolov5x", 86.7e6}),
                         [](const auto& size) { return size.param.name; });

TEST(RunTraining, LowersTheLossOfYoloV5FromScratch) {
  RegisterPaperTorchHeads();
  const ScopedTestDirectory directory;
  TrainingJob job = MakeSmallJob(directory, 30);
  job.start = {.architecture = "yolov5n", .classes = {"grape"}};
  job.options.checkpoint_s = 100;
  const auto losses = RunTraining(job, {.threads = 2}).losses;
  EXPECT_LT(std::reduce(losses.end() - 8, losses.end()),
            std::reduce(losses.begin(), losses.begin() + 8));
}

}  // namespace
}  // namespace vinea
