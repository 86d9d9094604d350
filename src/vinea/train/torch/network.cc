#include "vinea/train/torch/network.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/aminmax.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/pixel_shuffle.h>
#include <ATen/ops/relu.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/upsample_bicubic2d.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/upsample_nearest2d.h>
#include <c10/core/GradMode.h>

#include <functional>
#include <numeric>
#include <ranges>

#include "vinea/model/lora.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/weights.h"
#include "vinea/train/torch/device.h"
#include "vinea/train/torch/roi_align.h"

namespace vinea {
namespace {

using Shape = std::vector<int64_t>;

constexpr double kStatisticsMomentum = 0.05;

enum class Mode : uint8_t { kFrozen, kTrain, kTrainAndTrackStatistics, kInference };

Value WrapFeatureMap(const at::Tensor& map) { return {map, static_cast<int>(map.size(1))}; }
Value WrapTokens(const at::Tensor& tokens) { return {tokens, static_cast<int>(tokens.size(-1))}; }

std::vector<Value> WrapFeatureMaps(const std::vector<at::Tensor>& maps) {
  return {std::from_range, std::views::transform(maps, WrapFeatureMap)};
}

std::vector<at::Tensor> GetTensors(const std::vector<Value>& values) {
  return {std::from_range, std::views::transform(values, GetTensor)};
}

}  // namespace

at::Tensor ToTorch(const Tensor& tensor) {
  return at::from_blob(const_cast<float*>(tensor.values.data()), tensor.shape).clone();
}

Tensors FromTorch(const TorchTensors& tensors) {
  Tensors result;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor cpu_tensor = tensor.detach().cpu().contiguous();
    const float* values = cpu_tensor.const_data_ptr<float>();
    result[name] = {cpu_tensor.sizes().vec(), {values, values + cpu_tensor.numel()}};
  }
  return result;
}

at::Tensor StackImages(std::span<const TrainingSample> samples, cv::Mat TrainingSample::* pixels,
                       at::Device device) {
  const cv::Size size = (samples.front().*pixels).size();
  at::Tensor images = at::empty({std::ssize(samples), size.height, size.width, 3},
                                at::dtype(at::kByte).pinned_memory(device.is_cuda()));
  auto* bytes = images.mutable_data_ptr<uint8_t>();
  for (const TrainingSample& sample : samples) {
    (sample.*pixels).copyTo(cv::Mat(size, CV_8UC3, bytes));
    bytes += images.stride(0);
  }
  return images;
}

class TorchNetwork::TorchLayers final : public Layers {
 public:
  TorchLayers(TorchNetwork& network, Mode mode, Ranges* ranges, TorchHead* head = nullptr)
      : network_(network), mode_(mode), ranges_(ranges), head_(head) {}

  Value Conv(const Value& map, const ConvSpec& spec) override {
    const auto convolve = [&](const at::Tensor& kernel, const at::Tensor& bias) {
      if (!spec.depthwise || kernel.is_cuda()) {
        return at::conv2d(GetTensor(map), kernel, bias, spec.stride, spec.GetPadding(), 1,
                          spec.depthwise ? spec.channels : 1);
      }
      // oneDNN's gradient of a strided depthwise convolution is ten times slower than this one's.
      const at::Tensor full =
          at::conv2d(GetTensor(map), kernel, bias, 1, spec.GetPadding(), 1, spec.channels);
      return spec.stride == 1 ? full : at::avg_pool2d(full, 1, spec.stride);
    };
    const Shape shape = GetKernelShape(spec, map.channels);
    at::Tensor result;
    if (mode_ == Mode::kFrozen) {
      const auto [kernel, bias] = GetFoldedConv(spec, map.channels);
      result = convolve(kernel, bias);
    } else if (spec.fixed_norm) {
      const auto [gain, bias] = GetFrozenNorm(spec);
      result = convolve((GetParameter(spec.name + ".weight", shape) * gain).to(network_.precision_),
                        bias);
    } else {
      const auto fan_in = static_cast<double>(shape[1] * shape[2] * shape[3]);
      // Learning the few large depthwise kernels would take a fifth of a step's time.
      const at::Tensor kernel =
          spec.depthwise && spec.kernel > 3
              ? GetConstant(spec.name + ".weight", shape)
              : GetWeight(spec.name + ".weight", shape, 0, 1 / std::sqrt(fan_in));
      result = spec.norm.empty() ? convolve(kernel, GetWeight(spec.name + ".bias", {spec.channels}))
                                 : ApplyBatchNorm(convolve(kernel, {}), spec.norm);
    }
    if (spec.activation == Activation::kRelu) result.relu_();
    if (spec.activation == Activation::kSilu) {
      result = at::silu(GetTensor(RecordRange(WrapFeatureMap(result), spec.name + kBeforeSilu)));
    }
    return RecordRange(WrapFeatureMap(result), spec.name);
  }

  Value Add(const Value& a, const Value& b, const std::string& name) override {
    return RecordRange({GetTensor(a) + GetTensor(b), a.channels}, name);
  }

  Value Upsample(const Value& map) override {
    return WrapFeatureMap(at::upsample_nearest2d(
        GetTensor(map), {2 * GetTensor(map).size(2), 2 * GetTensor(map).size(3)}));
  }

  Value PixelShuffle(const Value& map) override {
    return WrapFeatureMap(at::pixel_shuffle(GetTensor(map), 2));
  }

  Value MaxPool(const Value& map, int kernel, int stride) override {
    return WrapFeatureMap(at::max_pool2d(GetTensor(map), kernel, stride, kernel / 2));
  }

  Value Concat(const std::vector<Value>& maps, const std::string& name) override {
    return RecordRange(WrapFeatureMap(at::cat(GetTensors(maps), 1)), name);
  }

  Value Relu(const Value& map, const std::string& name) override {
    return RecordRange(WrapFeatureMap(at::relu(GetTensor(map))), name);
  }

  Value Dense(const Value& map, const std::string& name, int side, int channels) override {
    const int64_t inputs = int64_t{map.channels} * side * side;
    const at::Tensor rows =
        at::linear(GetTensor(map).flatten(1),
                   GetWeight(name + ".weight", {channels, inputs}, 0, 1 / std::sqrt(inputs)),
                   GetWeight(name + ".bias", {channels}));
    return WrapFeatureMap(at::relu(rows).view({-1, channels, 1, 1}));
  }

  Value RoiAlign(const Level& level, const Value& regions, int side,
                 const std::string& name) override {
    return RecordRange(WrapFeatureMap(AlignRegions(GetTensor(level.map), level.stride_px,
                                                   GetRegions(regions), side)),
                       name);
  }

  Value RunCustomOp(const CustomOp& op, const std::vector<Value>& inputs) override {
    CV_Assert(head_ != nullptr);
    const Value result = head_->RunCustomOp(op, inputs);
    return op.name.empty() ? result : RecordRange(result, op.name);
  }

  Value Predict(const Value& map, const std::string& name,
                const std::vector<float>& initial_bias) override {
    const int64_t channels = std::ssize(initial_bias);
    if (!network_.parameters_.contains(name + ".bias")) {
      network_.initial_weights_.try_emplace(name + ".bias", Tensor{{channels}, initial_bias});
    }
    return WrapTokens(at::linear(GetTensor(map).permute({0, 2, 3, 1}).to(at::kFloat),
                                 GetParameter(name + ".weight", {channels, map.channels}, 0, 0.01),
                                 GetParameter(name + ".bias", {channels})));
  }

  Value FlattenAndConcat(const std::vector<Value>& predictions) override {
    std::vector<at::Tensor> rows(predictions.size());
    std::ranges::transform(predictions, rows.begin(), [](const Value& prediction) {
      return GetTensor(prediction).flatten(1);
    });
    return {at::cat(rows, 1)};
  }

  Value EmbedTokens(const Value& map, const std::string& name, int grid) override {
    const at::Tensor& cells = GetTensor(map);
    const at::Tensor positions =
        GetWeight(name + ".position_embeddings", {1, 1 + int64_t{grid} * grid, map.channels});
    const at::Tensor resized =
        at::upsample_bicubic2d(ReshapeTokensToMap(positions, grid, grid).to(at::kFloat),
                               {cells.size(2), cells.size(3)}, false);
    const at::Tensor class_token =
        GetWeight(name + ".cls_token", {1, 1, map.channels}) + positions.slice(1, 0, 1);
    return WrapTokens(at::cat({class_token.expand({cells.size(0), -1, -1}),
                               (cells + resized.to(cells.dtype())).flatten(2).transpose(1, 2)},
                              1));
  }

  Value ReshapeToMap(const Value& tokens, const Value& map) override {
    return WrapFeatureMap(
        ReshapeTokensToMap(GetTensor(tokens), GetTensor(map).size(2), GetTensor(map).size(3)));
  }

  Value LayerNorm(const Value& tokens, const std::string& name) override {
    return WrapTokens(at::layer_norm(
        GetTensor(tokens), {tokens.channels}, GetWeight(name + ".weight", {tokens.channels}, 1),
        GetWeight(name + ".bias", {tokens.channels}), kLayerNormEpsilon));
  }

  Value Linear(const Value& tokens, const std::string& name, int channels) override {
    const at::Tensor result = at::linear(
        GetTensor(tokens), GetWeight(name + ".weight", {channels, tokens.channels}, 0, 0.02),
        GetWeight(name + ".bias", {channels}));
    const int64_t rank = network_.heads_.lora_rank;
    if (rank == 0) return WrapTokens(result);
    const at::Tensor down = GetParameter(name + kLoraDownSuffix, {rank, tokens.channels}, 0,
                                         1 / std::sqrt(tokens.channels))
                                .to(network_.precision_);
    const at::Tensor up =
        GetParameter(name + kLoraUpSuffix, {channels, rank}).to(network_.precision_);
    return WrapTokens(result + at::linear(at::linear(GetTensor(tokens), down), up));
  }

  Value Attention(const Value& query, const Value& key, const Value& value, int heads) override {
    const auto split = [&](const Value& tokens) {
      return GetTensor(tokens).unflatten(2, {heads, -1}).transpose(1, 2);
    };
    if (GetTensor(query).is_cuda()) {
      return WrapTokens(at::scaled_dot_product_attention(split(query), split(key), split(value))
                            .transpose(1, 2)
                            .flatten(2));
    }
    // On a CPU, fused attention uses MKL, which is several times slower on AMD processors.
    const double scale = std::sqrt(static_cast<double>(heads) / query.channels);
    const at::Tensor attention_weights = (split(query) * scale).matmul(split(key).mT()).softmax(-1);
    return WrapTokens(attention_weights.matmul(split(value)).transpose(1, 2).flatten(2));
  }

  Value Gelu(const Value& tokens) override { return WrapTokens(at::gelu(GetTensor(tokens))); }

  Value Scale(const Value& tokens, const std::string& name) override {
    return WrapTokens(GetTensor(tokens) * GetWeight(name, {tokens.channels}, 1));
  }

 private:
  // All but the class token, as a map.
  static at::Tensor ReshapeTokensToMap(const at::Tensor& tokens, int64_t rows, int64_t columns) {
    return tokens.slice(1, 1).unflatten(1, {rows, columns}).contiguous().permute({0, 3, 1, 2});
  }

  [[nodiscard]] at::Tensor UploadTensor(const Tensor& tensor) const {
    return ToTorch(tensor).to(network_.device_);
  }

  Value RecordRange(const Value& value, const std::string& name) {
    if (ranges_ != nullptr) {
      const auto [min_value, max_value] = at::aminmax(GetTensor(value));
      auto& range = (*ranges_)[name];
      range = {std::min(range[0], min_value.item<float>()),
               std::max(range[1], max_value.item<float>())};
    }
    return value;
  }

  at::Tensor ApplyBatchNorm(const at::Tensor& map, const std::string& name) {
    const Shape shape = {map.size(1)};
    const bool uses_running_statistics = mode_ != Mode::kTrain;
    return at::batch_norm(
        map, GetParameter(name + ".weight", shape, 1), GetParameter(name + ".bias", shape),
        uses_running_statistics
            ? GetOrCreateTensor(network_.statistics_, name + ".running_mean", shape, 0, 0)
            : at::Tensor(),
        uses_running_statistics
            ? GetOrCreateTensor(network_.statistics_, name + ".running_var", shape, 1, 0)
            : at::Tensor(),
        mode_ != Mode::kInference, kStatisticsMomentum, kBatchNormEpsilon, false);
  }

  // The tensor `name` of `store`. On first use it is loaded from the initial weights or, for a new
  // neck layer or LoRA factor, sampled from a normal distribution with `mean` and `stddev`.
  const at::Tensor& GetOrCreateTensor(TorchTensors& store, const std::string& name,
                                      const Shape& shape, double mean, double stddev) {
    if (const auto entry = store.find(name); entry != store.end()) return entry->second;
    if ((name.starts_with(kNeckPrefix) || IsLoraFactor(name)) &&
        !network_.initial_weights_.contains(name)) {
      Tensor& initial_tensor = network_.initial_weights_[name] = {shape};
      initial_tensor.values.resize(
          std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
      network_.rng_.FillNormal(initial_tensor.values, stddev, mean);
    }
    return store[name] = UploadTensor(FindWeight(network_.initial_weights_, name, shape))
                             .set_requires_grad(&store == &network_.parameters_);
  }

  const at::Tensor& GetParameter(const std::string& name, const Shape& shape, double mean = 0,
                                 double stddev = 0) {
    return GetOrCreateTensor(network_.parameters_, name, shape, mean, stddev);
  }

  // In the activations' precision.
  at::Tensor GetWeight(const std::string& name, const Shape& shape, double mean = 0,
                       double stddev = 0) {
    return mode_ == Mode::kFrozen ? GetConstant(name, shape)
                                  : GetParameter(name, shape, mean, stddev).to(network_.precision_);
  }

  const at::Tensor& GetConstant(const std::string& name, const Shape& shape) {
    if (!network_.constants_.contains(name))
      AddConstant(name, FindWeight(network_.initial_weights_, name, shape));
    return network_.constants_.at(name);
  }

  std::array<at::Tensor, 2> GetFoldedConv(const ConvSpec& spec, int input_channels) {
    const std::string kernel = spec.name + ".weight";
    const std::string bias = spec.name + ".bias";
    if (!network_.constants_.contains(kernel)) {
      const FoldedConv conv = FoldConv(network_.initial_weights_, spec, input_channels);
      AddConstant(kernel, conv.kernel);
      AddConstant(bias, conv.bias);
      RecordFrozenNorm(spec.norm);
    }
    return {network_.constants_.at(kernel), network_.constants_.at(bias)};
  }

  // The kernel gain and the bias that are equivalent to a frozen normalization layer.
  std::array<at::Tensor, 2> GetFrozenNorm(const ConvSpec& spec) {
    const std::string gain = spec.norm + ".gain";
    const std::string bias = spec.norm + ".offset";
    if (!network_.constants_.contains(gain)) {
      const FoldedNorm norm = FoldNorm(network_.initial_weights_, spec);
      network_.constants_[gain] = UploadTensor(norm.gain).view({-1, 1, 1, 1});
      AddConstant(bias, norm.bias);
      RecordFrozenNorm(spec.norm);
    }
    return {network_.constants_.at(gain), network_.constants_.at(bias)};
  }

  void RecordFrozenNorm(const std::string& name) {
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"})
      RecordFrozenWeight(name + part);
  }

  void AddConstant(const std::string& name, const Tensor& tensor) {
    network_.constants_[name] = UploadTensor(tensor).to(network_.precision_);
    RecordFrozenWeight(name);
  }

  void RecordFrozenWeight(const std::string& name) {
    const auto entry = network_.initial_weights_.find(name);
    if (entry != network_.initial_weights_.end()) network_.frozen_.insert(*entry);
  }

  TorchNetwork& network_;
  Mode mode_;
  Ranges* ranges_;
  TorchHead* head_;
};

TorchNetwork::TorchNetwork(const Architecture& architecture, Heads heads, Tensors weights,
                           uint64_t seed, at::ScalarType precision, at::Device device)
    : architecture_(architecture),
      heads_(heads),
      precision_(precision),
      device_(device),
      initial_weights_(std::move(weights)),
      rng_(UINT64_MAX, seed) {
  if (heads.lora_rank == 0) MergeLoraFactors(initial_weights_);
  const int side_px = 4 * architecture.stride_px;
  const TrainingSample blank{cv::Mat::zeros(side_px, side_px, CV_8UC3)};
  const BatchRegion full_region{0, Box({}, cv::Size2d(blank.rgb.size()))};
  static_cast<void>(RunInference(RunBackbone({&blank, 1}), {&full_region, 1}));
  initial_weights_.clear();
}

std::vector<at::Tensor> TorchNetwork::RunBackbone(std::span<const TrainingSample> samples,
                                                  Ranges* ranges) {
  return RunBackbone(StackImages(samples, &TrainingSample::rgb, device_), 1, ranges);
}

std::vector<at::Tensor> TorchNetwork::RunBackbone(const at::Tensor& images, double scale,
                                                  Ranges* ranges) {
  const c10::AutoGradMode gradients(heads_.lora_rank > 0);
  at::Tensor input = CopyToDevice(images, device_).permute({0, 3, 1, 2}).to(precision_);
  input.sub_(kInputZero).div_(kInputStdDev);
  if (scale != 1) {
    const cv::Size size = cv::Size2d(cv::Size2l(input.size(3), input.size(2))) * scale;
    input = at::upsample_bilinear2d(input, {size.height, size.width}, /*align_corners=*/false);
  }
  TorchLayers layers(*this, Mode::kFrozen, ranges);
  return GetTensors(architecture_.run_frozen_stages(layers, WrapFeatureMap(input)));
}

TorchNetwork::Outputs TorchNetwork::RunHeads(TorchLayers& layers,
                                             const std::vector<at::Tensor>& features,
                                             std::span<const BatchRegion> regions) const {
  const FeatureMaps maps = architecture_.run_trainable_stages(layers, WrapFeatureMaps(features));
  Outputs outputs{
      GetTensor(architecture_.box_head->predict(layers, maps, heads_.classes)).contiguous()};
  if (heads_.feature_channels > 0) {
    constexpr int kHiddenChannels = 384;
    const std::string prefix(kFeatureHeadPrefix);
    const Value hidden =
        layers.Conv(maps.coarse.map, {.name = prefix + "hidden", .channels = kHiddenChannels});
    outputs.features = GetTensor(layers.Conv(hidden, {.name = prefix + "output",
                                                      .channels = heads_.feature_channels,
                                                      .activation = Activation::kNone}));
  }
  if (heads_.masks && !regions.empty()) {
    outputs.masks = GetTensor(PredictMasks(layers, architecture_, maps, {regions})).contiguous();
  }
  return outputs;
}

TorchNetwork::Outputs TorchNetwork::RunTrainingPass(const std::vector<at::Tensor>& features,
                                                    std::span<const BatchRegion> regions,
                                                    bool track_statistics, TorchHead* head) {
  TorchLayers layers(*this, track_statistics ? Mode::kTrainAndTrackStatistics : Mode::kTrain,
                     nullptr, head);
  return RunHeads(layers, features, regions);
}

TorchNetwork::Outputs TorchNetwork::RunInference(const std::vector<at::Tensor>& features,
                                                 std::span<const BatchRegion> regions,
                                                 Ranges* ranges) {
  const c10::NoGradGuard no_gradients;
  const std::unique_ptr<TorchHead> head = MakeTorchHead(*architecture_.box_head);
  TorchLayers layers(*this, Mode::kInference, ranges, head.get());
  return RunHeads(layers, features, regions);
}

TorchTensors TorchNetwork::GetState() const {
  TorchTensors state = parameters_;
  state.insert(statistics_.begin(), statistics_.end());
  return state;
}

}  // namespace vinea
