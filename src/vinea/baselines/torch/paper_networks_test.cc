#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "vinea/baselines/networks/regions.h"
#include "vinea/baselines/torch/paper_heads.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/infer/network.h"
#include "vinea/model/onnx_layers.h"
#include "vinea/synth/row.h"
#include "vinea/train/torch/device.h"
#include "vinea/train/torch/gradients.h"
#include "vinea/train/torch/optimizer.h"
#include "vinea/train/torch/roi_align.h"

namespace vinea {
namespace {

// Before any test runs.
[[gnu::constructor]] void RegisterHeads() { RegisterPaperTorchHeads(); }

using Floats = std::vector<float>;

// make.py beside it wrote this file, from the inputs that Noise() and MakeFakeBackbone() make here.
const nlohmann::json& GetReference() {
  static const auto kReference =
      nlohmann::json::parse(ReadFile(GetSourcePath("tests/fixtures/torchvision/reference.json")));
  return kReference;
}

Tensor MakeNoise(const std::string& name, const std::vector<int64_t>& shape, double mean = 0,
                 double width = 1) {
  Tensor tensor{shape, Floats(c10::multiply_integers(shape))};
  uint32_t index = std::accumulate(name.begin(), name.end(), 0U);
  for (float *value = tensor.values.data(), *end = value + tensor.values.size(); value < end;) {
    uint32_t bits = index++ * 2654435761U;
    bits = (bits ^ (bits >> 15U)) * 2246822519U;
    *value++ = static_cast<float>(mean + width * (bits / 4294967296.0 - 0.5));
  }
  return tensor;
}

Tensors MakeFakeBackbone(const std::string& architecture) {
  Tensors weights;
  if (!GetReference().contains(architecture)) return weights;
  for (const auto& entry : GetReference().at(architecture).at("shapes").items()) {
    const std::string& name = entry.key();
    const std::vector<int64_t> shape = entry.value();
    const double mean = name.ends_with("_var") ? 1 : name.ends_with("weight") ? 0.5 : 0;
    const auto fan_in = static_cast<double>(c10::multiply_integers(shape.begin() + 1, shape.end()));
    weights[name] = shape.size() > 1 ? MakeNoise(name, shape, 0, std::sqrt(12 / fan_in))
                                     : MakeNoise(name, shape, mean, 0.5);
  }
  return weights;
}

Floats GetValues(const at::Tensor& tensor) { return FromTorch({{"", tensor}}).at("").values; }

void ExpectSubsampleNear(const Floats& values, const Floats& expected) {
  for (size_t index = 0; index < expected.size(); ++index) {
    EXPECT_NEAR(values[index * values.size() / expected.size()], expected[index], 1e-4);
  }
}

TrainingSample RenderSample(cv::Size size) {
  const RenderedView rendered = RenderedRow({.size = size}).Render(50);
  TrainingSample sample{.objects = rendered.bunches};
  cv::cvtColor(rendered.bgr, sample.rgb, cv::COLOR_BGR2RGB);
  return sample;
}

std::string GetTestName(const testing::TestParamInfo<const char*>& size) {
  std::string name = size.param;
  std::erase(name, '-');
  return name;
}

class MaskRcnn : public testing::TestWithParam<const char*> {};

TEST_P(MaskRcnn, MatchesTimmResNet) {
  Architecture resnet = FindArchitecture(GetParam());
  const BoxHead stages{
      "stages", [](Layers& layers, const FeatureMaps& maps, int) {
        return layers.FlattenAndConcat({maps.fine.map, maps.middle.map, maps.coarse.map});
      }};
  resnet.box_head = &stages;
  TrainingSample sample;
  cv::Mat(MakeNoise("image", {64, 96, 3}, 127.5, 255).values)
      .reshape(3, 64)
      .convertTo(sample.rgb, CV_8U);
  TorchNetwork network(resnet, {}, MakeFakeBackbone(GetParam()), 0, at::kFloat);
  ExpectSubsampleNear(GetValues(network.RunInference(network.RunBackbone({&sample, 1})).cells),
                      GetReference().at(GetParam()).at("stages"));
}

TEST_P(MaskRcnn, MatchesTorchvisionParameterCountAndBackendsAgree) {
  TorchNetwork network(FindArchitecture(GetParam()), {80, true}, MakeFakeBackbone(GetParam()), 0,
                       at::kFloat);
  Model model{.architecture = GetParam(),
              .classes = std::vector<std::string>(80),
              .weights = network.GetTrainedWeights()};
  model.weights.insert(network.GetFrozenWeights().begin(), network.GetFrozenWeights().end());
  double parameter_count = 0;
  for (const auto& [name, tensor] : model.weights) {
    if (!name.contains(".running_")) parameter_count += static_cast<double>(tensor.values.size());
  }
  EXPECT_NEAR(parameter_count / GetReference().at(GetParam()).at("parameters").get<double>(), 1,
              0.02);

  const TrainingSample sample = RenderSample({160, 128});
  // One for each pyramid level, unsorted.
  const std::vector<Box> boxes = {
      {-200, -200, 500, 500}, {10.5, 6, 40, 50}, {-50, -50, 250, 240}, {9, 2, 130, 110}};
  std::vector<BatchRegion> regions(boxes.size());
  for (size_t index = 0; index < boxes.size(); ++index) regions[index].box = boxes[index];
  const auto outputs = network.RunInference(network.RunBackbone({&sample, 1}), regions);
  EXPECT_LT(
      cv::norm(GetValues(outputs.masks),
               Network(BuildOnnx(model, Head::kMasks, {})).Run(sample.rgb, boxes), cv::NORM_INF),
      1e-4);

  // Two proposals whose scores differ by a rounding error may swap indices.
  const auto reshape_to_rows = [](const Floats& values) {
    return cv::Mat(values, true)
        .reshape(1, static_cast<int>(values.size()) / RegionRow{80}.GetSize());
  };
  const cv::Mat torch = reshape_to_rows(GetValues(outputs.cells));
  const cv::Mat onnx = reshape_to_rows(Network(BuildOnnx(model, Head::kBoxes, {})).Run(sample.rgb));
  ASSERT_EQ(torch.rows, ProposalGrid::kProposals);
  ASSERT_EQ(onnx.rows, torch.rows);
  for (int row = 0; row < torch.rows; ++row) {
    double min_error = INFINITY;
    for (int nearby_row = std::max(0, row - 3); nearby_row < std::min(torch.rows, row + 4);
         ++nearby_row) {
      min_error = std::min(min_error, cv::norm(torch.row(row), onnx.row(nearby_row), cv::NORM_INF));
    }
    EXPECT_LT(min_error, 1e-4) << row;
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, MaskRcnn,
                         testing::Values("maskrcnn-r18", "maskrcnn-r50", "maskrcnn-r101"),
                         GetTestName);

TEST(AlignRegions, MatchesTorchvision) {
  std::vector<BatchRegion> regions;
  for (const std::array<double, 4> sides : GetReference().at("roi_align").at("regions")) {
    regions.push_back({0, {cv::Point2d(sides[0], sides[1]), cv::Point2d(sides[2], sides[3])}});
  }
  ExpectSubsampleNear(
      GetValues(AlignRegions(ToTorch(MakeNoise("maps", {1, 3, 14, 16})), 4, regions, 7)),
      GetReference().at("roi_align").at("pooled"));
}

TEST(ApplyHardNms, MatchesTorchvision) {
  const Floats numbers = MakeNoise("boxes", {300, 4}, 40, 40).values;
  std::vector<Box> boxes;
  for (size_t first = 0; first < numbers.size(); first += 4) {
    boxes.emplace_back(numbers[first], numbers[first + 1], numbers[first + 2], numbers[first + 3]);
  }
  EXPECT_EQ(ApplyHardNms(boxes, 0.5, 300), GetReference().at("nms").get<std::vector<int>>());
}

// The loss of one sample before and after a few steps on it.
std::array<double, 2> ComputeFirstAndLastLoss(const std::string& name, OptimizerKind kind,
                                              double rate, int step_count = 5) {
  const Architecture& architecture = FindArchitecture(name);
  const TrainingSample sample = RenderSample({128, 96});
  TorchNetwork network(architecture, {}, MakeFakeBackbone(name), 0, GetFastestCpuPrecision());
  const Batch batch{.features = network.RunBackbone({&sample, 1}), .objects = {sample.objects}};
  Optimizer optimizer(network.GetParameters(), {.steps = step_count, .optimizer = kind}, rate, {});
  std::vector<double> losses;
  for (int step = 0; step < step_count; ++step) {
    Rng rng(0, 0);
    const Gradients gradients = ComputeGradients(network, batch, sample.rgb.size(), true, rng);
    losses.push_back(gradients.loss.sum.item<double>());
    optimizer.Step(step, gradients.tensors);
  }
  return {losses.front(), losses.back()};
}

class PaperNetworks : public testing::TestWithParam<const char*> {};

TEST_P(PaperNetworks, TrainingReducesLoss) {
  // Five steps have almost no warm-up, so the deepest networks need a low learning rate.
  const auto [before, after] = ComputeFirstAndLastLoss(GetParam(), OptimizerKind::kAdamW, 2e-4);
  EXPECT_LT(after, 0.99 * before);
}

TEST(Sgd, LowersTheLossOfEachFamily) {
  // YOLOv5's is the published rate for a batch of four.
  // It starts from random weights, and five steps lower its loss by 1% only for some of them.
  for (const auto& [name, rate, step_count] :
       {std::tuple("yolov5n", 0.04, 10), {"maskrcnn-r18", 0.003, 5}}) {
    const auto [before, after] =
        ComputeFirstAndLastLoss(name, OptimizerKind::kSgd, rate, step_count);
    EXPECT_LT(after, 0.99 * before) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, PaperNetworks,
                         testing::Values("yolov5n", "yolov5s", "yolov5m", "yolov5l", "yolov5x",
                                         "maskrcnn-r18", "maskrcnn-r50", "maskrcnn-r101"),
                         GetTestName);

}  // namespace
}  // namespace vinea
