#include "vinea/model/onnx_export.h"

#include "vinea/infer/onnx_export_testing.h"
#include "vinea/model/cells.h"

namespace vinea {
namespace {

TEST(BuildStandaloneOnnx, MatchesDecodingOfEveryArchitecture) {
  cv::RNG random(1);
  int class_count = 0;
  for (const Architecture& architecture : GetArchitectureRegistry()) {
    SCOPED_TRACE(architecture.name);
    class_count = class_count == 3 ? 1 : 3;
    const CellGrid grid{cv::Size(4, 2) * architecture.stride_px, architecture.stride_px,
                        class_count};
    const int count = grid.GetCellCount() * grid.GetValuesPerCell();
    ExpectSameBoxes(MakeNoiseTensor({count}, count, random), architecture, grid.input_px,
                    class_count);
  }
}

TEST(BuildStandaloneOnnx, AttentionMatchesOnnxRuntimeOperator) {
  cv::RNG random(2);
  const Architecture& architecture = FindArchitecture("dinov2-small");
  OnnxGraph graph;
  // As many values as the head gives for 4 x 2 positions and one class.
  const auto make_tokens = [&] {
    return graph.AddConstant(MakeNoiseTensor({1, 8, 20}, 160, random));
  };
  const std::string values =
      graph.AddNode("MultiHeadAttention", {make_tokens(), make_tokens(), make_tokens()},
                    {{"num_heads", int64_t{4}}}, "com.microsoft");
  const std::string network = graph.Serialize(values);
  ExpectSameBoxes(network, architecture, cv::Size(4, 2) * architecture.stride_px, 1);
  EXPECT_FALSE(
      BuildStandaloneOnnx(network, architecture, 1, kNmsOptions, {}).contains("com.microsoft"));
}

TEST(QuantizeMatMuls, ApproximatesFloatOutputAtQuarterSize) {
  cv::RNG random(3);
  OnnxGraph graph;
  Tensor matrix = MakeNoiseTensor({200, 100}, 200 * 100, random);
  // A column far smaller than the rest needs its own scale.
  for (size_t first = 0; first < matrix.values.size(); first += 100) matrix.values[first] /= 1000;
  // As in a network, the left operand depends on the image. ONNX Runtime constant-folds a product
  // of two constants with the kernel that saturates on a CPU without VNNI.
  const std::string pixels = graph.AddNode("Cast", {OnnxGraph::kInput}, {{"to", int64_t{1}}});
  const std::string zero = graph.AddNode("ReduceMax", {pixels});
  const std::string left =
      graph.AddNode("Add", {graph.AddConstant(MakeNoiseTensor({1, 5, 200}, 1000, random)), zero});
  const std::string floats =
      graph.Serialize(graph.AddNode("MatMul", {left, graph.AddConstant(matrix)}));
  const std::string int8 = QuantizeMatMuls(floats);
  EXPECT_LT(int8.size(), floats.size() / 3);

  const cv::Mat rgb = cv::Mat::zeros(2, 2, CV_8UC3);
  const cv::Mat expected = cv::Mat(Network(floats).Run(rgb), true).reshape(1, 5);
  const cv::Mat actual = cv::Mat(Network(int8).Run(rgb), true).reshape(1, 5);
  EXPECT_LT(cv::norm(actual, expected, cv::NORM_RELATIVE | cv::NORM_L2), 0.02);
  EXPECT_LT(cv::norm(actual.col(0), expected.col(0), cv::NORM_RELATIVE | cv::NORM_L2), 0.05);
}

}  // namespace
}  // namespace vinea
