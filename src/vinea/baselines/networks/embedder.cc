#include "vinea/baselines/networks/embedder.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "vinea/core/size.h"
#include "vinea/model/onnx_layers.h"

namespace vinea {
namespace {

// At this size, a bunch that spans a twentieth of the frame still has about the network's input
// size.
constexpr double kSourceSidePx = 1280;

}  // namespace

Cropper::Cropper(const ImageSource& source)
    : bgr_(source.GetBgr(LimitLongerSide(source.GetSize(), kSourceSidePx))),
      size_(source.GetSize()) {}

cv::Mat Cropper::CropRegion(const Box& region, int side_px) const {
  const Box scaled = ScaleBox(region, static_cast<double>(bgr_.cols) / size_.width,
                              static_cast<double>(bgr_.rows) / size_.height);
  // Supersampled and then downscaled, so that berries do not alias.
  const double longer_side_px = std::min(std::max(scaled.width, scaled.height), kSourceSidePx);
  const int sampled_px = side_px * std::clamp(cvRound(longer_side_px / side_px), 1, 4);
  const cv::Size2d step = scaled.size() / static_cast<double>(sampled_px);
  const cv::Matx23d to_source(step.width, 0, scaled.x + (step.width - 1) / 2, 0, step.height,
                              scaled.y + (step.height - 1) / 2);
  cv::Mat sampled;
  cv::warpAffine(bgr_, sampled, to_source, {sampled_px, sampled_px},
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
  return ResizeImage(sampled, {side_px, side_px});
}

Embedder::Embedder(const Model& embedding)
    : network_(BuildOnnx(GetEmbeddingArchitecture(), embedding.weights)) {}

cv::Mat1f Embedder::Embed(const ImageSource& source, std::span<const Detection> detections) const {
  cv::Mat1f rows(static_cast<int>(detections.size()), kEmbeddingLength);
  if (detections.empty()) return rows;
  const Cropper cropper(source);
  for (int i = 0; i < rows.rows; ++i) {
    cv::Mat crop =
        cropper.CropRegion(ClipBox(detections[i].box, source.GetSize()), kEmbeddingSidePx);
    cv::cvtColor(crop, crop, cv::COLOR_BGR2RGB);
    cv::normalize(cv::Mat(network_.Run(crop), true).reshape(1, 1), rows.row(i));
  }
  return rows;
}

}  // namespace vinea
