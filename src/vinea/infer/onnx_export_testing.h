#pragma once

#include <gtest/gtest.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <array>
#include <opencv2/core.hpp>

#include "vinea/infer/network.h"
#include "vinea/infer/nms.h"
#include "vinea/model/onnx_export.h"

namespace vinea {

inline constexpr OnnxNmsOptions kNmsOptions{0.3F, 0.5F, 0.6F, 0.5F, kMaxBoxes};

inline Tensor MakeNoiseTensor(const std::vector<int64_t>& shape, int count, cv::RNG& random) {
  Tensor tensor{shape, std::vector<float>(count)};
  for (float& value : tensor.values) value = static_cast<float>(random.gaussian(1));
  return tensor;
}

inline std::vector<Detection> RunExported(const std::string& file, const cv::Mat& rgb) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(environment, file.data(), file.size(), options);
  const std::array<int64_t, 4> shape = {1, rgb.rows, rgb.cols, 3};
  const Ort::Value image =
      Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                               rgb.data, rgb.total() * 3, shape.data(), shape.size());
  const std::array names = {"boxes", "scores", "classes"};
  const auto outputs =
      session.Run(Ort::RunOptions(), &OnnxGraph::kInput, &image, 1, names.data(), names.size());
  std::vector<Detection> actual(outputs[1].GetTensorTypeAndShapeInfo().GetElementCount());
  for (size_t i = 0; i < actual.size(); ++i) {
    const float* sides = outputs[0].GetTensorData<float>() + 4 * i;
    actual[i] = {{cv::Point2d(sides[0], sides[1]), cv::Point2d(sides[2], sides[3])},
                 outputs[1].GetTensorData<float>()[i],
                 static_cast<int>(outputs[2].GetTensorData<int64_t>()[i])};
  }
  return actual;
}

inline void ExpectEqualDetections(const std::vector<Detection>& actual,
                                  const std::vector<Detection>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  ASSERT_FALSE(actual.empty());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_NEAR(actual[i].score, expected[i].score, 1e-4);
    EXPECT_EQ(actual[i].category, expected[i].category);
    if (expected[i].box.empty()) continue;
    EXPECT_LT(cv::norm(actual[i].box.tl() - expected[i].box.tl()), 0.01);
    EXPECT_LT(cv::norm(actual[i].box.br() - expected[i].box.br()), 0.01);
  }
}

// Compares the exported file with vinea's own steps on the output of `network`.
inline void ExpectSameBoxes(const std::string& network, const Architecture& architecture,
                            cv::Size size, int class_count) {
  const cv::Mat rgb = cv::Mat::zeros(size, CV_8UC3);
  std::vector<Detection> all = architecture.box_head->decode(
      {size, architecture.stride_px, class_count}, Network(network).Run(rgb), 1e-20F);
  for (Detection& detection : all) detection.box = ClipBox(detection.box, size);
  ExpectEqualDetections(
      RunExported(BuildStandaloneOnnx(network, architecture, class_count, {}, {}), rgb), all);

  std::erase_if(all, [](const Detection& detection) {
    return detection.score < kNmsOptions.min_voting_score || detection.box.area() < 1;
  });
  ExpectEqualDetections(
      RunExported(BuildStandaloneOnnx(network, architecture, class_count, kNmsOptions, {}), rgb),
      ApplySoftNms(all, {.min_score = kNmsOptions.min_score}));
}

// The same for a network whose output is the constant `output`.
inline void ExpectSameBoxes(const Tensor& output, const Architecture& architecture, cv::Size size,
                            int class_count) {
  OnnxGraph graph;
  const std::string values = graph.AddConstant(output);
  ExpectSameBoxes(graph.Serialize(values), architecture, size, class_count);
}

}  // namespace vinea
