#pragma once

#include <memory>
#include <opencv2/core/mat.hpp>
#include <span>
#include <string>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/core/device.h"

namespace vinea {

// Runs a graph of model/onnx_graph.h in ONNX Runtime. Each call uses only the calling thread:
// parallelism across images uses the cores better than intra-op parallelism.
class Network {
 public:
  // Throws InputError if `device` is unavailable. If the graph is from the user's `file_name`, any
  // error in it is an InputError too.
  explicit Network(const std::string& onnx, Device device = Device::kCpu,
                   std::string file_name = {});
  ~Network();

  // The output for an 8-bit RGB image whose sides are multiples of twice the architecture's stride,
  // and for `regions` of it if the graph takes them. Safe to call from several threads.
  [[nodiscard]] std::vector<float> Run(const cv::Mat& rgb, std::span<const Box> regions = {}) const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace vinea
