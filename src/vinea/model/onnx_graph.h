#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "vinea/model/safetensors.h"

namespace onnx {
class ModelProto;
}

namespace vinea {

// Assembles an ONNX model node by node. Each call returns the name of the value that it made.
class OnnxGraph {
 public:
  struct Attribute {
    const char* name;
    std::variant<int64_t, float, std::string, std::vector<int64_t>> value;
  };

  // The first input: bytes, 1 x height x width x RGB.
  static constexpr const char* kInput = "image";
  // The second, if AddRegionsInput() was called: floats, count x (left, top, right, bottom).
  static constexpr const char* kRegions = "regions";
  // The first output, of floats.
  static constexpr const char* kOutput = "values";
  // The second, in a graph with both heads.
  static constexpr const char* kMaskOutput = "mask_values";

  // The names of its values start with `prefix`.
  explicit OnnxGraph(std::string prefix = "v");
  ~OnnxGraph();

  std::string AddRegionsInput();

  // For float, int64_t, int32_t, int8_t and uint8_t.
  template <typename T>
  std::string AddConstant(const std::vector<int64_t>& shape, const std::vector<T>& values);
  std::string AddConstant(const Tensor& tensor) { return AddConstant(tensor.shape, tensor.values); }
  std::string AddIntegers(const std::vector<int64_t>& values) {
    return AddConstant({std::ssize(values)}, values);
  }

  std::string AddNode(const char* type, const std::vector<std::string>& inputs,
                      std::initializer_list<Attribute> attributes = {}, const char* domain = "");

  // Gives the last node one more output.
  std::string AddOutput();

  // Makes `value`, of floats, an output of the graph called `name`.
  void AddGraphOutput(const std::string& value, const char* name);

  // With `output` as the graph's last output.
  [[nodiscard]] std::string Serialize(const std::string& output, const char* name = kOutput);

  // For edits that the methods above do not cover.
  [[nodiscard]] onnx::ModelProto& GetProto();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vinea
