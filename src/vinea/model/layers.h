#pragma once

#include <any>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vinea {

// The network input is (byte - kInputZero) / kInputStdDev for each of red, green and blue:
// ImageNet's statistics, averaged over the channels so that an image's bytes are already its
// quantized values.
inline constexpr int kInputZero = 114;
inline constexpr float kInputStdDev = 58;

inline constexpr float kBatchNormEpsilon = 1e-5F;
inline constexpr float kLayerNormEpsilon = 1e-6F;

// Added to a convolution's name, the key of its INT8 range before a SiLU.
inline constexpr const char* kBeforeSilu = ".linear";

// A feature map or a sequence of tokens, in a back end's own terms.
struct Value {
  std::any handle;
  int channels = 0;
};

// A feature map, and its stride in input pixels.
struct Level {
  Value map;
  int stride_px = 0;
};

enum class Activation : uint8_t { kNone, kRelu, kSilu };

struct ConvSpec {
  // The prefix of its weights' names.
  std::string name;
  // The prefix of its batch normalization. Without one, it has a bias.
  std::string norm;
  int channels = 0;
  int kernel = 1;
  int stride = 1;
  bool depthwise = false;
  // Keeps the backbone's normalization statistics frozen, so that small batches do not degrade
  // them.
  bool fixed_norm = false;
  Activation activation = Activation::kRelu;

  // A kernel as large as its stride splits the map into patches; any other is centered.
  [[nodiscard]] int GetPadding() const { return kernel == stride ? 0 : (kernel - 1) / 2; }
};

class OnnxGraph;

// An operation that a head implements itself, in floating point.
struct CustomOp {
  // Selects the LibTorch implementation, in the head's TorchHead.
  std::string_view type;
  // Adds its nodes to a graph, and returns the name of the result.
  std::string (*add_onnx_nodes)(OnnxGraph&, std::span<const std::string> inputs,
                                int side) = nullptr;
  // The key of the result's INT8 range; empty if it is never quantized.
  std::string name;
  // Of the result, if it is a feature map.
  int channels = 0;
  int side = 0;
};

// The operations that networks are written in. One back end trains them in LibTorch, and the other
// builds an ONNX graph. A `name` is the prefix of the operation's weights, or, for an operation
// without any, the key of its INT8 range.
class Layers {
 public:
  virtual ~Layers() = default;

  virtual Value Conv(const Value& map, const ConvSpec& spec) = 0;
  virtual Value Add(const Value& a, const Value& b, const std::string& name) = 0;
  // Nearest-neighbor upsampling to twice the width and height.
  virtual Value Upsample(const Value& map) = 0;
  // Doubles the width and height by rearranging each four channels into 2x2 cells.
  virtual Value PixelShuffle(const Value& map) = 0;
  // The maximum over the window around each `stride`-th cell.
  virtual Value MaxPool(const Value& map, int kernel, int stride) = 0;
  virtual Value Concat(const std::vector<Value>& maps, const std::string& name) = 0;
  virtual Value Relu(const Value& map, const std::string& name) = 0;
  // A fully connected layer with a ReLU, from maps of `side` cells a side to maps of one cell.
  virtual Value Dense(const Value& map, const std::string& name, int side, int channels) = 0;
  // One map of `side` x `side` cells for each of `regions`, which are boxes in the input's pixels.
  // A cell is the mean of bilinear samples, about one for each cell of `level` (He et al. 2017).
  virtual Value RoiAlign(const Level& level, const Value& regions, int side,
                         const std::string& name) = 0;
  // A 1x1 convolution that is never quantized. Its result is batch x rows x columns x channels, and
  // its untrained output is about `initial_bias` everywhere.
  virtual Value Predict(const Value& map, const std::string& name,
                        const std::vector<float>& initial_bias) = 0;
  // Flattens each prediction and concatenates them, for each image of the batch.
  virtual Value FlattenAndConcat(const std::vector<Value>& predictions) = 0;
  virtual Value RunCustomOp(const CustomOp& op, const std::vector<Value>& inputs) = 0;

  // A class token, then one token for each cell, plus position embeddings that were learned on a
  // square grid of `grid` cells a side.
  virtual Value EmbedTokens(const Value& map, const std::string& name, int grid) = 0;
  // The tokens of the cells, reshaped to the size of `map`.
  virtual Value ReshapeToMap(const Value& tokens, const Value& map) = 0;
  virtual Value LayerNorm(const Value& tokens, const std::string& name) = 0;
  virtual Value Linear(const Value& tokens, const std::string& name, int channels) = 0;
  virtual Value Attention(const Value& query, const Value& key, const Value& value, int heads) = 0;
  virtual Value Gelu(const Value& tokens) = 0;
  // Multiplies each channel by its entry in the weight `name`.
  virtual Value Scale(const Value& tokens, const std::string& name) = 0;
};

}  // namespace vinea
