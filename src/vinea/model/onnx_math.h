#pragma once

#include <onnx-ml.pb.h>

#include <string>
#include <variant>
#include <vector>

#include "vinea/model/onnx_graph.h"

namespace vinea {

// Shorthand for the arithmetic nodes of an exported graph.
class OnnxMath {
 public:
  using Name = std::string;
  static constexpr int64_t kFloat = onnx::TensorProto::FLOAT;
  static constexpr int64_t kInteger = onnx::TensorProto::INT64;

  explicit OnnxMath(OnnxGraph& graph) : graph_(graph) {}

  // A node without attributes. A number stands for a constant float.
  template <typename... Inputs>
  Name operator()(const char* type, const Inputs&... inputs) {
    // A braced list is evaluated in order, so the file is the same from any compiler.
    return graph_.AddNode(type, {ToValueName(inputs)...});
  }

  Name AddInteger(int64_t value) { return graph_.AddConstant<int64_t>({}, {value}); }
  Name Cast(const Name& value, int64_t type = kFloat) {
    return graph_.AddNode("Cast", {value}, {{"to", type}});
  }
  Name Reshape(const Name& value, const std::vector<int64_t>& shape) {
    return (*this)("Reshape", value, graph_.AddIntegers(shape));
  }
  Name Concat(const std::vector<Name>& values, int64_t axis) {
    return graph_.AddNode("Concat", values, {{"axis", axis}});
  }
  // Along the last axis.
  Name Slice(const Name& value, int64_t first, int64_t count) {
    return graph_.AddNode("Slice", {value, graph_.AddIntegers({first}),
                                    graph_.AddIntegers({first + count}), graph_.AddIntegers({-1})});
  }
  Name Reduce(const char* type, const Name& value) {
    return graph_.AddNode(type, {value, graph_.AddIntegers({-1})}, {{"keepdims", int64_t{0}}});
  }

  // Sets the name and type of an input or output. A string in `shape` names a dynamic dimension.
  static void DeclareValue(onnx::ValueInfoProto& value, const Name& name, int64_t type,
                           const std::vector<std::variant<int64_t, std::string>>& shape) {
    value.set_name(name);
    auto* tensor = value.mutable_type()->mutable_tensor_type();
    tensor->set_elem_type(static_cast<int32_t>(type));
    auto* sizes = tensor->mutable_shape();
    for (const auto& size : shape) {
      if (const auto* fixed = std::get_if<int64_t>(&size)) {
        sizes->add_dim()->set_dim_value(*fixed);
      } else {
        sizes->add_dim()->set_dim_param(std::get<std::string>(size));
      }
    }
  }

 private:
  Name ToValueName(const Name& name) { return name; }
  Name ToValueName(double number) {
    return graph_.AddConstant<float>({}, {static_cast<float>(number)});
  }

  OnnxGraph& graph_;
};

}  // namespace vinea
