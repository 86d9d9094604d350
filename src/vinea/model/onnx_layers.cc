#include "vinea/model/onnx_layers.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <optional>

#include "vinea/core/error.h"
#include "vinea/model/box_head.h"
#include "vinea/model/hub.h"
#include "vinea/model/lora.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/onnx_graph.h"
#include "vinea/model/onnx_roi_align.h"
#include "vinea/model/packed_stem.h"
#include "vinea/model/weights.h"

namespace vinea {
namespace {

using Integers = std::vector<int64_t>;

struct Quantization {
  float scale;
  uint8_t zero_point;
};

struct GraphTensor {
  std::string name;
  // Set if the tensor is quantized.
  std::optional<Quantization> quantization;
};

class OnnxLayers final : public Layers {
 public:
  OnnxLayers(const Tensors& weights, const Ranges& ranges, int weight_bits)
      : weights_(weights),
        ranges_(ranges),
        max_weight_(static_cast<float>((1U << static_cast<unsigned>(weight_bits - 1)) - 1)) {}

  Value AddImageInput() {
    const GraphTensor bytes{Transpose(OnnxGraph::kInput, {0, 3, 1, 2}),
                            Quantization{1 / kInputStdDev, kInputZero}};
    return ranges_.empty() ? MakeFloatValue(Dequantize({bytes}), 3) : Value{bytes, 3};
  }

  Value AddRegionsInput() { return MakeFloatValue(graph_.AddRegionsInput(), 4); }

  void AddBoxOutput(const Value& output) {
    graph_.AddGraphOutput(Dequantize(output), OnnxGraph::kOutput);
  }

  std::string Serialize(const Value& output, const char* name = OnnxGraph::kOutput) {
    return graph_.Serialize(Dequantize(output), name);
  }

  Value Conv(const Value& map, const ConvSpec& spec) override {
    const FoldedConv conv = FoldConv(weights_, spec, map.channels);
    if (!GetQuantization(map) || map.channels != 3 || spec.stride != 2) {
      return Convolve(map, conv, spec, Integers(2, spec.stride), Integers(4, spec.GetPadding()));
    }
    const PackedStem stem = PackStem(conv, spec);
    const Value packed =
        Convolve(RegroupChannels(map, 3 * PackedStem::kPixels), stem.conv, spec, {2, 1},
                 {spec.GetPadding(), stem.cells_before, spec.GetPadding(), stem.cells_after});
    return RegroupChannels(packed, spec.channels);
  }

  Value Add(const Value& a, const Value& b, const std::string& name) override {
    return QuantizeIfCalibrated(graph_.AddNode("Add", {Dequantize(a), Dequantize(b)}), a.channels,
                                name);
  }

  Value Upsample(const Value& map) override {
    return QuantizeLike(
        map,
        graph_.AddNode("Resize", {Dequantize(map), "", graph_.AddConstant({{4}, {1, 1, 2, 2}})},
                       {{"mode", "nearest"},
                        {"coordinate_transformation_mode", "asymmetric"},
                        {"nearest_mode", "floor"}}));
  }

  Value PixelShuffle(const Value& map) override {
    return MakeFloatValue(graph_.AddNode("DepthToSpace", {Dequantize(map)},
                                         {{"blocksize", int64_t{2}}, {"mode", "CRD"}}),
                          map.channels / 4);
  }

  Value MaxPool(const Value& map, int kernel, int stride) override {
    return QuantizeLike(map, graph_.AddNode("MaxPool", {Dequantize(map)},
                                            {{"kernel_shape", Integers(2, kernel)},
                                             {"strides", Integers(2, stride)},
                                             {"pads", Integers(4, kernel / 2)}}));
  }

  Value Concat(const std::vector<Value>& maps, const std::string& name) override {
    int channels = 0;
    for (const Value& map : maps) channels += map.channels;
    return QuantizeIfCalibrated(AddConcat(DequantizeAll(maps), 1), channels, name);
  }

  Value Relu(const Value& map, const std::string& name) override {
    return QuantizeIfCalibrated(graph_.AddNode("Relu", {Dequantize(map)}), map.channels, name);
  }

  Value Dense(const Value& map, const std::string& name, int side, int channels) override {
    const std::string rows = graph_.AddNode(
        "Gemm",
        {graph_.AddNode("Flatten", {Dequantize(map)}),
         AddWeight(name + ".weight", {channels, int64_t{map.channels} * side * side}),
         AddWeight(name + ".bias", {channels})},
        {{"transB", int64_t{1}}});
    return MakeFloatValue(
        graph_.AddNode("Unsqueeze", {graph_.AddNode("Relu", {rows}), graph_.AddIntegers({2, 3})}),
        channels);
  }

  Value RoiAlign(const Level& level, const Value& regions, int side,
                 const std::string& name) override {
    return QuantizeIfCalibrated(
        AddRoiAlign(graph_, Dequantize(level.map), level.stride_px, Dequantize(regions), side),
        level.map.channels, name);
  }

  Value RunCustomOp(const CustomOp& op, const std::vector<Value>& inputs) override {
    const std::string result = op.add_onnx_nodes(graph_, DequantizeAll(inputs), op.side);
    return op.name.empty() ? MakeFloatValue(result, op.channels)
                           : QuantizeIfCalibrated(result, op.channels, op.name);
  }

  Value Predict(const Value& map, const std::string& name,
                const std::vector<float>& initial_bias) override {
    return Linear(MakeFloatValue(Transpose(Dequantize(map), {0, 2, 3, 1}), map.channels), name,
                  static_cast<int>(initial_bias.size()));
  }

  Value FlattenAndConcat(const std::vector<Value>& predictions) override {
    std::vector<std::string> rows(predictions.size());
    std::ranges::transform(predictions, rows.begin(), [&](const Value& prediction) {
      return graph_.AddNode("Flatten", {Dequantize(prediction)});
    });
    return MakeFloatValue(AddConcat(rows, 1), 0);
  }

  Value EmbedTokens(const Value& map, const std::string& name, int grid) override {
    const int64_t channels = map.channels;
    const auto flatten = [&](const std::string& cells) {
      return Transpose(graph_.AddNode("Reshape", {cells, graph_.AddIntegers({1, channels, -1})}),
                       {0, 2, 1});
    };
    const std::string positions =
        AddWeight(name + ".position_embeddings", {1, 1 + int64_t{grid} * grid, channels});
    const std::string cells = Dequantize(map);
    const std::string resized = graph_.AddNode(
        "Resize",
        {ReshapePatchTokens(positions, graph_.AddIntegers({1, channels, grid, grid})), "", "",
         graph_.AddNode("Shape", {cells})},
        {{"mode", "cubic"}});
    const std::string class_token = graph_.AddNode(
        "Add", {AddWeight(name + ".cls_token", {1, 1, channels}), Slice(positions, 0, 1)});
    return MakeFloatValue(
        AddConcat({class_token, flatten(graph_.AddNode("Add", {cells, resized}))}, 1),
        map.channels);
  }

  Value ReshapeToMap(const Value& tokens, const Value& map) override {
    return MakeFloatValue(
        ReshapePatchTokens(Dequantize(tokens), graph_.AddNode("Shape", {Dequantize(map)})),
        tokens.channels);
  }

  Value LayerNorm(const Value& tokens, const std::string& name) override {
    return MakeFloatValue(
        graph_.AddNode("LayerNormalization",
                       {Dequantize(tokens), AddWeight(name + ".weight", {tokens.channels}),
                        AddWeight(name + ".bias", {tokens.channels})},
                       {{"epsilon", kLayerNormEpsilon}}),
        tokens.channels);
  }

  Value Linear(const Value& tokens, const std::string& name, int channels) override {
    const Tensor matrix = FindWeight(weights_, name + ".weight", {channels, tokens.channels});
    const cv::Mat transposed = cv::Mat(matrix.values).reshape(1, channels).t();
    const std::string product = graph_.AddNode(
        "MatMul", {Dequantize(tokens),
                   graph_.AddConstant({{tokens.channels, channels}, transposed.reshape(1, 1)})});
    return MakeFloatValue(graph_.AddNode("Add", {product, AddWeight(name + ".bias", {channels})}),
                          channels);
  }

  // ONNX Runtime's own operator, which never materializes the attention matrix.
  Value Attention(const Value& query, const Value& key, const Value& value, int heads) override {
    return MakeFloatValue(graph_.AddNode("MultiHeadAttention",
                                         {Dequantize(query), Dequantize(key), Dequantize(value)},
                                         {{"num_heads", int64_t{heads}}}, "com.microsoft"),
                          value.channels);
  }

  Value Gelu(const Value& tokens) override {
    return MakeFloatValue(graph_.AddNode("Gelu", {Dequantize(tokens)}), tokens.channels);
  }

  Value Scale(const Value& tokens, const std::string& name) override {
    return MakeFloatValue(
        graph_.AddNode("Mul", {Dequantize(tokens), AddWeight(name, {tokens.channels})}),
        tokens.channels);
  }

 private:
  static std::optional<Quantization> GetQuantization(const Value& value) {
    return std::any_cast<const GraphTensor&>(value.handle).quantization;
  }

  static Value MakeFloatValue(const std::string& name, int channels) {
    return {GraphTensor{name}, channels};
  }

  Value Quantize(const std::string& floats, int channels, Quantization quantization) {
    return {GraphTensor{AddQdqNode("QuantizeLinear", floats, quantization), quantization},
            channels};
  }

  Value Convolve(const Value& map, const FoldedConv& conv, const ConvSpec& spec,
                 const Integers& strides, const Integers& pads) {
    const auto channels = static_cast<int>(conv.bias.values.size());
    const auto quantization = GetQuantization(map);
    const auto [kernel, bias] =
        quantization ? QuantizeWeights(conv, quantization->scale)
                     : std::array{graph_.AddConstant(conv.kernel), graph_.AddConstant(conv.bias)};
    std::string result = graph_.AddNode(
        "Conv", {Dequantize(map), kernel, bias},
        {{"strides", strides}, {"pads", pads}, {"group", int64_t{spec.depthwise ? channels : 1}}});
    if (spec.activation == Activation::kRelu) result = graph_.AddNode("Relu", {result});
    if (spec.activation == Activation::kSilu) {
      result = Dequantize(QuantizeIfCalibrated(result, channels, spec.name + kBeforeSilu));
      result = graph_.AddNode("Mul", {result, graph_.AddNode("Sigmoid", {result})});
    }
    return QuantizeIfCalibrated(result, channels, spec.name);
  }

  // Reshapes each row of bytes into cells of `channels`. ONNX Runtime stores quantized tensors
  // channels-last, so this is free.
  Value RegroupChannels(const Value& map, int channels) {
    GraphTensor tensor = std::any_cast<const GraphTensor&>(map.handle);
    tensor.name = Transpose(graph_.AddNode("Reshape", {Transpose(tensor.name, {0, 2, 3, 1}),
                                                       graph_.AddIntegers({0, 0, -1, channels})}),
                            {0, 3, 1, 2});
    return {tensor, channels};
  }

  // For an operation that only rearranges the values of `map`.
  Value QuantizeLike(const Value& map, const std::string& floats) {
    const auto quantization = GetQuantization(map);
    return quantization ? Quantize(floats, map.channels, *quantization)
                        : MakeFloatValue(floats, map.channels);
  }

  Value QuantizeIfCalibrated(const std::string& floats, int channels, const std::string& layer) {
    if (ranges_.empty()) return MakeFloatValue(floats, channels);
    const auto range = ranges_.find(layer);
    if (range == ranges_.end()) throw InputError("the model has no INT8 range for {}", layer);
    const float low = std::min(range->second[0], 0.0F);
    const float scale = (std::max(range->second[1], 1e-3F) - low) / 255;
    return Quantize(floats, channels, {scale, cv::saturate_cast<uint8_t>(-low / scale)});
  }

  // Dequantizes `value` if necessary. ONNX Runtime fuses each QDQ pair with the operation between.
  std::string Dequantize(const Value& value) {
    const auto& tensor = std::any_cast<const GraphTensor&>(value.handle);
    return tensor.quantization ? AddQdqNode("DequantizeLinear", tensor.name, *tensor.quantization)
                               : tensor.name;
  }

  std::vector<std::string> DequantizeAll(const std::vector<Value>& values) {
    std::vector<std::string> names(values.size());
    std::ranges::transform(values, names.begin(),
                           [&](const Value& value) { return Dequantize(value); });
    return names;
  }

  std::string AddQdqNode(const char* type, const std::string& input, Quantization quantization) {
    return graph_.AddNode(type, {input, graph_.AddConstant<float>({}, {quantization.scale}),
                                 graph_.AddConstant<uint8_t>({}, {quantization.zero_point})});
  }

  std::array<std::string, 2> QuantizeWeights(const FoldedConv& conv, float input_scale) {
    const auto channels = static_cast<int>(conv.bias.values.size());
    const cv::Mat filters = cv::Mat(conv.kernel.values).reshape(1, channels);
    cv::Mat kernel(filters.size(), CV_8S);
    std::vector<int32_t> bias;
    std::vector<float> kernel_scales;
    std::vector<float> bias_scales;
    for (int channel = 0; channel < channels; ++channel) {
      // A filter whose weights are near zero must not make its bias overflow 32 bits.
      const float scale =
          std::max({static_cast<float>(cv::norm(filters.row(channel), cv::NORM_INF)) / max_weight_,
                    std::abs(conv.bias.values[channel]) / input_scale / 1e9F, 1e-12F});
      filters.row(channel).convertTo(kernel.row(channel), CV_8S, 1 / scale);
      kernel_scales.push_back(scale);
      bias_scales.push_back(scale * input_scale);
      bias.push_back(cvRound(conv.bias.values[channel] / bias_scales.back()));
    }
    const auto dequantize_per_channel = [&]<typename T>(const Integers& shape,
                                                        const std::vector<T>& values,
                                                        const std::vector<float>& scales) {
      return graph_.AddNode(
          "DequantizeLinear",
          {graph_.AddConstant(shape, values), graph_.AddConstant({channels}, scales),
           graph_.AddConstant({channels}, std::vector<T>(channels))},
          {{"axis", int64_t{0}}});
    };
    return {dequantize_per_channel(conv.kernel.shape, std::vector<int8_t>(kernel.reshape(1, 1)),
                                   kernel_scales),
            dequantize_per_channel(conv.bias.shape, bias, bias_scales)};
  }

  std::string AddWeight(const std::string& name, const Integers& shape) {
    return graph_.AddConstant(FindWeight(weights_, name, shape));
  }

  std::string Transpose(const std::string& input, const Integers& order) {
    return graph_.AddNode("Transpose", {input}, {{"perm", order}});
  }

  std::string AddConcat(const std::vector<std::string>& inputs, int64_t axis) {
    return graph_.AddNode("Concat", inputs, {{"axis", axis}});
  }

  std::string Slice(const std::string& tokens, int64_t begin, int64_t end) {
    return graph_.AddNode("Slice", {tokens, graph_.AddIntegers({begin}), graph_.AddIntegers({end}),
                                    graph_.AddIntegers({1})});
  }

  // All but the class token, as a map of `shape`.
  std::string ReshapePatchTokens(const std::string& tokens, const std::string& shape) {
    return graph_.AddNode("Reshape", {Transpose(Slice(tokens, 1, INT64_MAX), {0, 2, 1}), shape});
  }

  const Tensors& weights_;
  const Ranges& ranges_;
  float max_weight_;
  OnnxGraph graph_;
};

}  // namespace

std::string BuildOnnx(const Model& model, Head head, const Context& context,
                      std::optional<bool> int8) {
  const Architecture& architecture = FindArchitecture(model.architecture);
  Tensors weights = LoadAllWeights(model, context);
  MergeLoraFactors(weights);
  if (int8.value_or(false) && model.ranges.empty()) {
    throw InputError("this {} model was not calibrated for INT8, and runs in floating point only",
                     model.architecture);
  }
  const Ranges no_ranges;
  OnnxLayers layers(weights, int8.value_or(architecture.RunsInInt8()) ? model.ranges : no_ranges,
                    architecture.weight_bits);
  const FeatureMaps maps = architecture.run_trainable_stages(
      layers, architecture.run_frozen_stages(layers, layers.AddImageInput()));
  const auto predict_masks = [&] {
    return PredictMasks(layers, architecture, maps, layers.AddRegionsInput());
  };
  if (head == Head::kMasks) return layers.Serialize(predict_masks());
  const Value boxes =
      architecture.box_head->predict(layers, maps, static_cast<int>(model.classes.size()));
  if (head == Head::kBoxes) return layers.Serialize(boxes);
  layers.AddBoxOutput(boxes);
  return layers.Serialize(predict_masks(), OnnxGraph::kMaskOutput);
}

std::string BuildOnnx(const Architecture& architecture, const Tensors& weights) {
  const Ranges no_ranges;
  OnnxLayers layers(weights, no_ranges, architecture.weight_bits);
  return layers.Serialize(architecture.box_head->predict(
      layers,
      architecture.run_trainable_stages(
          layers, architecture.run_frozen_stages(layers, layers.AddImageInput())),
      0));
}

}  // namespace vinea
