#include "vinea/infer/network.h"

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <array>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/model/onnx_graph.h"

namespace vinea {

struct Network::Session {
  // Call it inside a catch block.
  [[noreturn]] void RethrowError(const Ort::Exception& error) const {
    if (file_name.empty()) throw;
    throw InputError("{}: ONNX Runtime cannot run it: {}", file_name, error.what());
  }

  std::string file_name;
  Ort::Env environment{ORT_LOGGING_LEVEL_FATAL};
  Ort::Session session{nullptr};
};

Network::Network(const std::string& onnx, Device device, std::string file_name)
    : session_(std::make_unique<Session>(std::move(file_name))) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  // Memory patterns are planned for each input size, and input sizes vary between images.
  options.DisableMemPattern();
  // Bytes that resemble ONNX Runtime's own format must not bypass the checks of the ONNX graph.
  options.AddConfigEntry("session.load_model_format", "ONNX");
  // Without VNNI, products of unsigned bytes and 8-bit weights saturate. On such a CPU, this entry
  // selects slower, exact kernels for each layer with such weights. 7-bit weights keep the fast
  // ones.
  options.AddConfigEntry("session.x64quantprecision", "1");
  try {
    // The wheel trains with CUDA, but its ONNX Runtime has only the CPU provider.
    if (device == Device::kCuda &&
        std::ranges::contains(Ort::GetAvailableProviders(), "CUDAExecutionProvider")) {
      options.AppendExecutionProvider_CUDA({});
    }
    session_->session = Ort::Session(session_->environment, onnx.data(), onnx.size(), options);
  } catch (const Ort::Exception& error) {
    if (device == Device::kCpu) session_->RethrowError(error);
    throw InputError("{} ONNX Runtime says: {}", kNoGpuMessage, error.what());
  }
}

Network::~Network() = default;

std::vector<float> Network::Run(const cv::Mat& rgb, std::span<const Box> regions) const {
  CV_Assert(rgb.isContinuous() && rgb.type() == CV_8UC3);
  std::vector<float> corners;
  for (const cv::Rect2f region : regions) {
    corners.insert(corners.end(), {region.x, region.y, region.br().x, region.br().y});
  }
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const std::array<int64_t, 4> image_shape = {1, rgb.rows, rgb.cols, 3};
  const std::array<int64_t, 2> regions_shape = {std::ssize(regions), 4};
  const std::array names = {OnnxGraph::kInput, OnnxGraph::kRegions};
  const std::array inputs = {Ort::Value::CreateTensor(memory, rgb.data, rgb.total() * 3,
                                                      image_shape.data(), image_shape.size()),
                             Ort::Value::CreateTensor(memory, corners.data(), corners.size(),
                                                      regions_shape.data(), regions_shape.size())};
  try {
    const auto outputs = session_->session.Run(Ort::RunOptions(), names.data(), inputs.data(),
                                               regions.empty() ? 1 : 2, &OnnxGraph::kOutput, 1);
    const auto* values = outputs.front().GetTensorData<float>();
    return {values, values + outputs.front().GetTensorTypeAndShapeInfo().GetElementCount()};
  } catch (const Ort::Exception& error) {
    session_->RethrowError(error);
  }
}

}  // namespace vinea
