#include "vinea/model/onnx_graph.h"

#include <onnx-ml.pb.h>

#include <type_traits>
#include <utility>

namespace vinea {
namespace {

constexpr int kIrVersion = 9;
constexpr int kOpset = 20;

template <typename T>
constexpr onnx::TensorProto::DataType GetElementType() {
  if (std::is_same_v<T, int64_t>) return onnx::TensorProto::INT64;
  if (std::is_same_v<T, int32_t>) return onnx::TensorProto::INT32;
  if (std::is_same_v<T, int8_t>) return onnx::TensorProto::INT8;
  if (std::is_same_v<T, uint8_t>) return onnx::TensorProto::UINT8;
  return onnx::TensorProto::FLOAT;
}

void SetAttribute(onnx::AttributeProto& proto, const OnnxGraph::Attribute& attribute) {
  proto.set_name(attribute.name);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*text);
  } else {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const int64_t item : std::get<std::vector<int64_t>>(attribute.value)) proto.add_ints(item);
  }
}

}  // namespace

struct OnnxGraph::State {
  onnx::ModelProto model;
  std::string prefix;
  int value_count = 0;

  std::string GenerateName() { return prefix + std::to_string(value_count++); }

  void ImportOpset(const std::string& domain, int version) {
    for (const auto& imported : model.opset_import()) {
      if (imported.domain() == domain) return;
    }
    auto* opset = model.add_opset_import();
    opset->set_domain(domain);
    opset->set_version(version);
  }
};

OnnxGraph::OnnxGraph(std::string prefix) : state_(std::make_unique<State>()) {
  state_->prefix = std::move(prefix);
  state_->model.set_ir_version(kIrVersion);
  state_->ImportOpset("", kOpset);
  state_->model.mutable_graph()->set_name("vinea");
  auto* input = state_->model.mutable_graph()->add_input();
  input->set_name(kInput);
  auto* type = input->mutable_type()->mutable_tensor_type();
  type->set_elem_type(onnx::TensorProto::UINT8);
  type->mutable_shape()->add_dim()->set_dim_value(1);
  type->mutable_shape()->add_dim()->set_dim_param("height");
  type->mutable_shape()->add_dim()->set_dim_param("width");
  type->mutable_shape()->add_dim()->set_dim_value(3);
}

OnnxGraph::~OnnxGraph() = default;

onnx::ModelProto& OnnxGraph::GetProto() { return state_->model; }

std::string OnnxGraph::AddRegionsInput() {
  auto* input = state_->model.mutable_graph()->add_input();
  input->set_name(kRegions);
  auto* type = input->mutable_type()->mutable_tensor_type();
  type->set_elem_type(onnx::TensorProto::FLOAT);
  type->mutable_shape()->add_dim()->set_dim_param("count");
  type->mutable_shape()->add_dim()->set_dim_value(4);
  return kRegions;
}

template <typename T>
std::string OnnxGraph::AddConstant(const std::vector<int64_t>& shape,
                                   const std::vector<T>& values) {
  auto* tensor = state_->model.mutable_graph()->add_initializer();
  tensor->set_name(state_->GenerateName());
  tensor->set_data_type(GetElementType<T>());
  for (const int64_t extent : shape) tensor->add_dims(extent);
  tensor->set_raw_data(values.data(), values.size() * sizeof(T));
  return tensor->name();
}

template std::string OnnxGraph::AddConstant(const std::vector<int64_t>&, const std::vector<float>&);
template std::string OnnxGraph::AddConstant(const std::vector<int64_t>&,
                                            const std::vector<int64_t>&);
template std::string OnnxGraph::AddConstant(const std::vector<int64_t>&,
                                            const std::vector<int32_t>&);
template std::string OnnxGraph::AddConstant(const std::vector<int64_t>&,
                                            const std::vector<int8_t>&);
template std::string OnnxGraph::AddConstant(const std::vector<int64_t>&,
                                            const std::vector<uint8_t>&);

std::string OnnxGraph::AddNode(const char* type, const std::vector<std::string>& inputs,
                               std::initializer_list<Attribute> attributes, const char* domain) {
  state_->ImportOpset(domain, 1);
  auto* node = state_->model.mutable_graph()->add_node();
  node->set_op_type(type);
  node->set_domain(domain);
  for (const std::string& input : inputs) node->add_input(input);
  for (const Attribute& attribute : attributes) SetAttribute(*node->add_attribute(), attribute);
  return AddOutput();
}

std::string OnnxGraph::AddOutput() {
  return *state_->model.mutable_graph()->mutable_node()->rbegin()->add_output() =
             state_->GenerateName();
}

void OnnxGraph::AddGraphOutput(const std::string& value, const char* name) {
  AddNode("Identity", {value});
  auto* graph = state_->model.mutable_graph();
  graph->mutable_node()->rbegin()->set_output(0, name);
  auto* result = graph->add_output();
  result->set_name(name);
  result->mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
}

std::string OnnxGraph::Serialize(const std::string& output, const char* name) {
  AddGraphOutput(output, name);
  return state_->model.SerializeAsString();
}

}  // namespace vinea
