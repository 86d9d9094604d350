#include "vinea/train/torch/network.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "vinea/infer/network.h"
#include "vinea/model/cells.h"
#include "vinea/model/hub.h"
#include "vinea/model/onnx_layers.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

struct Outputs {
  cv::Mat torch;
  cv::Mat onnx;
  // The maximum absolute difference of the mask logits.
  double mask_error = 0;
};

// One row for each cell.
Outputs RunBothBackends(const Model& model, Tensors weights) {
  const Architecture& architecture = FindArchitecture(model.architecture);
  const cv::Size size = cv::Size(24, 16) * architecture.stride_px;
  TrainingSample sample;
  cv::cvtColor(RenderedRow({.size = size}).Render(40).bgr, sample.rgb, cv::COLOR_BGR2RGB);
  TorchNetwork network(architecture, {.masks = true}, std::move(weights), 0, at::kFloat);
  const auto reshape_to_rows = [](const std::vector<float>& values) {
    return cv::Mat(values, true)
        .reshape(1, static_cast<int>(values.size()) / (CellGrid::kSides + 1));
  };
  const auto get_values = [](const at::Tensor& tensor) {
    return FromTorch({{"", tensor}}).at("").values;
  };
  // One region inside, one over a corner, and one smaller than a cell.
  const std::vector<Box> boxes = {{100.5, 60, 90, 130.25}, {-20, -10, 70, 60}, {200, 100, 3, 2}};
  const std::vector<BatchRegion> regions = {{0, boxes[0]}, {0, boxes[1]}, {0, boxes[2]}};
  const auto outputs = network.RunInference(network.RunBackbone({&sample, 1}), regions);
  return {
      reshape_to_rows(get_values(outputs.cells)),
      reshape_to_rows(Network(BuildOnnx(model, Head::kBoxes, {})).Run(sample.rgb)),
      cv::norm(get_values(outputs.masks),
               Network(BuildOnnx(model, Head::kMasks, {})).Run(sample.rgb, boxes), cv::NORM_INF)};
}

TEST(Backends, AgreeOnTheFastModelInFloatingPoint) {
  Model model = LoadModel(kDefaultModel);
  model.ranges.clear();
  const Outputs outputs = RunBothBackends(model, model.weights);
  EXPECT_LT(cv::norm(outputs.torch, outputs.onnx, cv::NORM_INF), 1e-3);
  EXPECT_LT(outputs.mask_error, 1e-3);
}

TEST(Backends, StayCloseInInt8) {
  const Model model = LoadModel(kDefaultModel);
  ASSERT_FALSE(model.ranges.empty());
  const Outputs outputs = RunBothBackends(model, model.weights);
  EXPECT_GT(cv::norm(outputs.torch, outputs.onnx), 0);
  // Compares only cells that produce detections, since the others' distances are never trained.
  const cv::Mat errors = cv::abs(outputs.torch - outputs.onnx);
  const cv::Mat confident = outputs.torch.col(CellGrid::kSides) > -1;
  ASSERT_GT(cv::countNonZero(confident), 10);
  for (int value = 0; value < errors.cols; ++value)
    EXPECT_LT(cv::mean(errors.col(value), confident)[0], 0.1);
}

TEST(Backends, AgreeOnTheAccurateModel) {
  const Model model = LoadModel(kTeacherModel);
  Tensors weights = model.weights;
  try {
    weights.merge(FetchBackbone(model.backbone, {}).tensors);
  } catch (const BackboneUnavailable& error) {
    GTEST_SKIP() << error.what();
  }
  const Outputs outputs = RunBothBackends(model, weights);
  EXPECT_LT(cv::norm(outputs.torch, outputs.onnx, cv::NORM_INF), 5e-3);
  EXPECT_LT(outputs.mask_error, 5e-3);
}

}  // namespace
}  // namespace vinea
