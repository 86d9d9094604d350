#include "vinea/model/onnx_export.h"

#include <algorithm>
#include <cstring>
#include <opencv2/core.hpp>
#include <ranges>
#include <stdexcept>

#include "vinea/core/version.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/onnx_math.h"

namespace vinea {
namespace {

using Name = std::string;

// Exposes `value` under `name`, through an Identity node.
void AddAlias(OnnxGraph& graph, const Name& value, const Name& name) {
  graph.AddNode("Identity", {value});
  graph.GetProto().mutable_graph()->mutable_node()->rbegin()->set_output(0, name);
}

void AddBoxAliases(OnnxGraph& graph, const BoxValues& values, const Name& prefix) {
  AddAlias(graph, values.boxes, prefix + "boxes");
  AddAlias(graph, values.scores, prefix + "scores");
  AddAlias(graph, values.classes, prefix + "classes");
}

// Expands ONNX Runtime's MultiHeadAttention into standard operators. The tokens are 1 x count x
// channels.
Name AddStandardAttention(OnnxGraph& graph, const onnx::NodeProto& node) {
  OnnxMath op(graph);
  const auto transpose = [&](const Name& value, const std::vector<int64_t>& order) {
    return graph.AddNode("Transpose", {value}, {{"perm", order}});
  };
  const auto split_heads = [&](int input, const std::vector<int64_t>& order) {
    return transpose(op.Reshape(node.input(input), {0, 0, node.attribute(0).i(), -1}), order);
  };
  const Name query = split_heads(0, {0, 2, 1, 3});
  const Name scaled = op("Div", query, op("Sqrt", op.Cast(op.Slice(op("Shape", query), 3, 1))));
  const Name attention_weights = op("Softmax", op("MatMul", scaled, split_heads(1, {0, 2, 3, 1})));
  const Name attended = op("MatMul", attention_weights, split_heads(2, {0, 2, 1, 3}));
  return op.Reshape(transpose(attended, {0, 2, 1, 3}), {0, 0, -1});
}

// Each column of the matrix has a scale of its own.
Name AddInt8MatMul(OnnxGraph& graph, const Name& left, const onnx::TensorProto& matrix) {
  cv::Mat1f values(static_cast<int>(matrix.dims(0)), static_cast<int>(matrix.dims(1)));
  std::memcpy(values.data, matrix.raw_data().data(), matrix.raw_data().size());
  cv::Mat scales;
  cv::reduce(cv::abs(values), scales, 0, cv::REDUCE_MAX);
  scales = cv::max(scales / 127, 1e-12);
  cv::Mat quantized;
  cv::divide(values, cv::repeat(scales, values.rows, 1), quantized, 1, CV_8S);

  OnnxMath op(graph);
  const Name right = graph.AddConstant<int8_t>({values.rows, values.cols}, quantized.reshape(1, 1));
  const Name bytes = op("DynamicQuantizeLinear", left);
  const Name scale = graph.AddOutput();
  const Name zero_point = graph.AddOutput();
  // Zero is the default, but ConvertWeightsToUint8() needs it stated.
  const Name right_zero_point = graph.AddConstant<int8_t>({}, {0});
  const Name product = op.Cast(op("MatMulInteger", bytes, right, zero_point, right_zero_point));
  return op("Mul", product, op("Mul", scale, graph.AddConstant<float>({values.cols}, scales)));
}

onnx::ModelProto ParseOnnx(const std::string& network) {
  onnx::ModelProto file;
  if (!file.ParseFromString(network)) throw std::logic_error("the network is not an ONNX file");
  return file;
}

void AddStandardNodes(OnnxGraph& graph, const auto& nodes) {
  onnx::GraphProto& target = *graph.GetProto().mutable_graph();
  for (const onnx::NodeProto& node : nodes) {
    if (node.domain().empty()) {
      *target.add_node() = node;
    } else if (node.op_type() == "MultiHeadAttention") {
      AddAlias(graph, AddStandardAttention(graph, node), node.output(0));
    } else {
      throw std::logic_error(node.op_type() + " has no standard ONNX equivalent to export");
    }
  }
}

// Runs the nodes of a mask head on `boxes`, and adds the outputs `masks` and `mask_regions`.
void AddMaskHead(OnnxGraph& graph, const auto& nodes, const MaskGrid& grid, const Name& boxes) {
  OnnxMath op(graph);
  const Name top_left = op.Slice(boxes, 0, 2);
  const Name size = op("Sub", op.Slice(boxes, 2, 2), top_left);
  const Name margin = op("Mul", size, (grid.region_scale - 1) / 2);
  AddAlias(graph, op("Add", boxes, op.Concat({op("Neg", margin), margin}, 1)), "mask_regions");
  // One more region, whose mask is dropped, since convolutions need a batch that is not empty.
  AddAlias(graph, op.Concat({"mask_regions", graph.AddConstant<float>({1, 4}, {0, 0, 1, 1})}, 0),
           OnnxGraph::kRegions);
  AddStandardNodes(graph, nodes);

  const int64_t positions = grid.side / grid.block;
  const Name blocks =
      op.Reshape(OnnxGraph::kMaskOutput, {-1, positions, positions, grid.block, grid.block});
  const Name rows =
      graph.AddNode("Transpose", {blocks}, {{"perm", std::vector<int64_t>{0, 1, 3, 2, 4}}});
  const Name masks = op("Sigmoid", op.Reshape(rows, {-1, grid.side, grid.side}));
  AddAlias(graph, graph.AddNode("Slice", {masks, graph.AddIntegers({0}), graph.AddIntegers({-1})}),
           "masks");
  onnx::GraphProto& target = *graph.GetProto().mutable_graph();
  OnnxMath::DeclareValue(*target.add_output(), "masks", OnnxMath::kFloat,
                         {"count", grid.side, grid.side});
  OnnxMath::DeclareValue(*target.add_output(), "mask_regions", OnnxMath::kFloat, {"count", 4});
}

// On a CPU without VNNI, ONNX Runtime's products of uint8 and int8 saturate unless the caller sets
// a session option. Adding 128 to every int8 weight and zero point keeps the values and avoids
// that.
void ConvertWeightsToUint8(onnx::GraphProto& graph) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    if (tensor.data_type() != onnx::TensorProto::INT8) continue;
    tensor.set_data_type(onnx::TensorProto::UINT8);
    for (char& value : *tensor.mutable_raw_data()) value = static_cast<char>(value + 128);
  }
}

}  // namespace

std::string QuantizeMatMuls(const std::string& network) {
  OnnxGraph graph("int8_");
  graph.GetProto() = ParseOnnx(network);
  onnx::GraphProto& target = *graph.GetProto().mutable_graph();
  auto& constants = *target.mutable_initializer();
  onnx::GraphProto source;
  source.mutable_node()->Swap(target.mutable_node());
  for (const onnx::NodeProto& node : source.node()) {
    const auto matrix = std::ranges::find_if(constants, [&](const onnx::TensorProto& constant) {
      return node.op_type() == "MatMul" && constant.name() == node.input(1) &&
             constant.dims_size() == 2;
    });
    if (matrix == constants.end()) {
      *target.add_node() = node;
      continue;
    }
    const onnx::TensorProto floats = std::move(*matrix);
    constants.erase(matrix);
    AddAlias(graph, AddInt8MatMul(graph, node.input(0), floats), node.output(0));
  }
  return graph.GetProto().SerializeAsString();
}

std::string BuildStandaloneOnnx(const std::string& network, const Architecture& architecture,
                                int class_count, const std::optional<OnnxNmsOptions>& nms_options,
                                const std::map<std::string, std::string>& metadata) {
  OnnxGraph graph("export");
  onnx::ModelProto source = ParseOnnx(network);
  graph.GetProto().mutable_graph()->mutable_initializer()->Swap(
      source.mutable_graph()->mutable_initializer());
  const auto& nodes = source.graph().node();
  const auto box_nodes_end = std::next(std::ranges::find(
      nodes, OnnxGraph::kOutput, [](const onnx::NodeProto& node) { return node.output(0); }));
  AddStandardNodes(graph, std::ranges::subrange(nodes.begin(), box_nodes_end));
  OnnxBoxDecoder decoder(graph, class_count);
  BoxValues predictions =
      architecture.box_head->add_decoding(decoder, architecture.stride_px, class_count);
  if (nms_options) {
    AddBoxAliases(graph, predictions, kCandidatePrefix);
    predictions = AddSoftNms(graph, predictions, *nms_options);
  }
  AddBoxAliases(graph, predictions, "");

  onnx::ModelProto& file = graph.GetProto();
  onnx::GraphProto& exported_graph = *file.mutable_graph();
  OnnxMath::DeclareValue(*exported_graph.add_output(), "boxes", OnnxMath::kFloat, {"count", 4});
  OnnxMath::DeclareValue(*exported_graph.add_output(), "scores", OnnxMath::kFloat, {"count"});
  OnnxMath::DeclareValue(*exported_graph.add_output(), "classes", OnnxMath::kInteger, {"count"});
  if (box_nodes_end != nodes.end()) {
    AddMaskHead(graph, std::ranges::subrange(box_nodes_end, nodes.end()),
                MaskGrid::FromArchitecture(architecture), "boxes");
  }
  // 7-bit weights cannot saturate, and signed ones are faster.
  if (architecture.weight_bits == 8) ConvertWeightsToUint8(exported_graph);
  file.set_producer_name("vinea");
  file.set_producer_version(std::string(GetVersion()));
  for (const auto& [key, value] : metadata) {
    auto* entry = file.add_metadata_props();
    entry->set_key(key);
    entry->set_value(value);
  }
  return file.SerializeAsString();
}

}  // namespace vinea
