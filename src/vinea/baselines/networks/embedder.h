#pragma once

#include <opencv2/core/mat.hpp>
#include <span>

#include "vinea/baselines/networks/embedding.h"
#include "vinea/core/detection.h"
#include "vinea/infer/network.h"
#include "vinea/media/image_source.h"

namespace vinea {

// Extracts square crops from one image, which it converts to BGR once.
class Cropper {
 public:
  explicit Cropper(const ImageSource& source);

  // `region` resized to `side_px` x `side_px`, in BGR. The image's border is replicated outside it.
  [[nodiscard]] cv::Mat CropRegion(const Box& region, int side_px) const;

 private:
  cv::Mat bgr_;
  cv::Size size_;
};

class Embedder {
 public:
  explicit Embedder(const Model& embedding);

  // An L2-normalized row for each detection. Thread-safe.
  [[nodiscard]] cv::Mat1f Embed(const ImageSource& source,
                                std::span<const Detection> detections) const;

 private:
  Network network_;
};

}  // namespace vinea
