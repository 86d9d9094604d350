#include "vinea/media/frame_image_source.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <opencv2/imgproc.hpp>
#include <utility>
#include <vector>

#include "vinea/media/orientation.h"
#include "vinea/media/tone_map.h"

namespace vinea {

using ffmpeg::CheckStatus;
using ffmpeg::Handle;
using ffmpeg::TakeOwnership;
using ffmpeg::WrapInFrame;

class ScalerPool {
 public:
  // Converts the size, the pixel format, the range and the matrix.
  void ScaleFrame(const AVFrame& from, AVFrame& to) {
    const Key key{from.width, from.height, from.format, to.width, to.height, to.format};
    auto scaler = AcquireScaler(key);
    to.color_primaries = from.color_primaries;
    to.color_trc = from.color_trc;
    CheckStatus(sws_scale_frame(scaler.get(), &to, &from), "A frame cannot be converted");
    const std::scoped_lock lock(idle_mutex_);
    if (idle_.size() == kMaxIdle) idle_.erase(idle_.begin());
    idle_.emplace_back(key, std::move(scaler));
  }

 private:
  using Key = std::array<int, 6>;
  static constexpr size_t kMaxIdle = 16;

  Handle<SwsContext> AcquireScaler(const Key& key) {
    const std::scoped_lock lock(idle_mutex_);
    const auto entry = std::ranges::find(idle_, key, &decltype(idle_)::value_type::first);
    if (entry == idle_.end()) {
      auto scaler = TakeOwnership(sws_alloc_context());
      scaler->flags = SWS_AREA;
      return scaler;
    }
    auto scaler = std::move(entry->second);
    idle_.erase(entry);
    return scaler;
  }

  std::mutex idle_mutex_;
  std::vector<std::pair<Key, Handle<SwsContext>>> idle_;
};

namespace {

// Of a planar 4:2:0 frame.
cv::Mat GetPlane(const AVFrame& frame, int index) {
  const int shift = index == 0 ? 0 : 1;
  return {AV_CEIL_RSHIFT(frame.height, shift), AV_CEIL_RSHIFT(frame.width, shift),
          frame.format == AV_PIX_FMT_YUV420P10 ? CV_16U : CV_8U, frame.data[index],
          static_cast<size_t>(frame.linesize[index])};
}

// A plane and its successive halvings, each computed once. Thread-safe.
class PlanePyramid {
 public:
  // The smallest level of `plane` that is at least `min_size`.
  [[nodiscard]] cv::Mat SelectLevel(cv::Mat plane, cv::Size min_size) {
    for (size_t level = 0; plane.cols % 2 == 0 && plane.rows % 2 == 0 &&
                           plane.cols >= 2 * min_size.width && plane.rows >= 2 * min_size.height;
         ++level) {
      const std::scoped_lock lock(mutex_);
      if (level == levels_.size()) levels_.push_back(ResizeImage(plane, plane.size() / 2));
      plane = levels_[level];
    }
    return plane;
  }

 private:
  std::mutex mutex_;
  std::vector<cv::Mat> levels_;
};

// Applies the defaults that players assume for unspecified metadata.
void SetDefaultColorMetadata(AVFrame& frame) {
  if (frame.format == AV_PIX_FMT_YUVJ420P) {
    frame.format = AV_PIX_FMT_YUV420P;
    frame.color_range = AVCOL_RANGE_JPEG;
  }
  if (frame.colorspace == AVCOL_SPC_UNSPECIFIED || sws_test_colorspace(frame.colorspace, 0) == 0) {
    const bool high_definition = std::max(frame.width, frame.height) >= 1280;
    frame.colorspace = high_definition ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
  }
  if (sws_test_primaries(frame.color_primaries, 0) == 0) {
    frame.color_primaries = AVCOL_PRI_UNSPECIFIED;
  }
  if (sws_test_transfer(frame.color_trc, 0) == 0) frame.color_trc = AVCOL_TRC_UNSPECIFIED;
  // Only ApplyToneMapping() converts colors. With this metadata on its source alone, each scaler
  // would build its own 3D lookup table.
  av_frame_remove_side_data(&frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
  av_frame_remove_side_data(&frame, AV_FRAME_DATA_DYNAMIC_HDR_PLUS);
  // Interlaced fields are scaled as one progressive frame.
  frame.flags &= ~AV_FRAME_FLAG_INTERLACED;
}

class FrameImageSource final : public ImageSource {
 public:
  FrameImageSource(Handle<AVFrame> frame, std::shared_ptr<ScalerPool> scalers)
      : frame_(std::move(frame)), scalers_(std::move(scalers)) {
    SetDefaultColorMetadata(*frame_);
    if (const auto* matrix = av_frame_get_side_data(frame_.get(), AV_FRAME_DATA_DISPLAYMATRIX)) {
      orientation_ = ConvertMatrixToOrientation(matrix->data);
    }
  }

  [[nodiscard]] cv::Size GetSize() const override {
    // No camera has a more extreme pixel aspect ratio, so such metadata is invalid.
    constexpr double kMaxPixelAspectRatio = 4;
    const double pixel_aspect_ratio = av_q2d(frame_->sample_aspect_ratio);
    const bool plausible = pixel_aspect_ratio >= 1 / kMaxPixelAspectRatio &&
                           pixel_aspect_ratio <= kMaxPixelAspectRatio;
    const int width = std::max(1, cvRound(frame_->width * (plausible ? pixel_aspect_ratio : 1)));
    return OrientSize({width, frame_->height}, orientation_);
  }

  [[nodiscard]] cv::Mat GetBgr(cv::Size size) const override {
    if (!IsPlanar420()) {
      return ApplyOrientation(ConvertToBgr(*frame_, OrientSize(size, orientation_)), orientation_);
    }
    // FFmpeg converts colors several times faster without scaling and with even dimensions.
    const cv::Size even_size(FFALIGN(size.width, 2), FFALIGN(size.height, 2));
    const auto resized = TakeOwnership(av_frame_alloc());
    resized->format = frame_->format;
    resized->width = even_size.width;
    resized->height = even_size.height;
    resized->color_range = frame_->color_range;
    resized->colorspace = frame_->colorspace;
    CheckStatus(av_frame_get_buffer(resized.get(), 0), "A frame cannot be allocated");
    cv::copyMakeBorder(ResizePlane(0, size), GetPlane(*resized, 0), 0,
                       even_size.height - size.height, 0, even_size.width - size.width,
                       cv::BORDER_REPLICATE);
    for (const int chroma : {1, 2})
      ResizePlane(chroma, even_size / 2).copyTo(GetPlane(*resized, chroma));
    const cv::Mat bgr = ConvertToBgr(*resized, even_size);
    return even_size == size ? bgr : bgr(cv::Rect({}, size)).clone();
  }

  [[nodiscard]] cv::Mat GetGray(cv::Size size) const override {
    if (!IsPlanar420()) {
      return ApplyOrientation(
          ConvertFrame(*frame_, OrientSize(size, orientation_), CV_8U, AV_PIX_FMT_GRAY8),
          orientation_);
    }
    cv::Mat gray = ResizePlane(0, size);
    const bool full_range = frame_->color_range == AVCOL_RANGE_JPEG;
    const double gain = full_range ? 1 : 255.0 / 219;
    gray.convertTo(gray, CV_8U, gray.depth() == CV_8U ? gain : gain / 4,
                   full_range ? 0 : -16 * gain);
    return gray;
  }

 private:
  // The formats that cameras record. Their planes are scaled before any conversion.
  [[nodiscard]] bool IsPlanar420() const {
    return (frame_->format == AV_PIX_FMT_YUV420P || frame_->format == AV_PIX_FMT_YUV420P10) &&
           frame_->linesize[0] > 0;
  }

  // Bit-identical to ResizeImage() of the upright plane, so that rotation metadata changes no
  // count. Halving commutes with rotation, and leaves fewer pixels to rotate.
  [[nodiscard]] cv::Mat ResizePlane(int index, cv::Size size) const {
    const cv::Mat level =
        pyramids_[index].SelectLevel(GetPlane(*frame_, index), OrientSize(size, orientation_));
    return ResizeImage(ApplyOrientation(level, orientation_), size);
  }

  [[nodiscard]] bool NeedsToneMapping() const {
    return frame_->color_trc == AVCOL_TRC_ARIB_STD_B67 || frame_->color_trc == AVCOL_TRC_SMPTE2084;
  }

  [[nodiscard]] cv::Mat ConvertFrame(const AVFrame& from, cv::Size size, int type,
                                     AVPixelFormat format) const {
    const cv::Mat pixels = ffmpeg::AllocatePaddedImage(size, type);
    scalers_->ScaleFrame(from, *WrapInFrame(pixels, format));
    return pixels.isContinuous() ? pixels : pixels.clone();
  }

  [[nodiscard]] cv::Mat ConvertToBgr(const AVFrame& from, cv::Size size) const {
    if (!NeedsToneMapping()) return ConvertFrame(from, size, CV_8UC3, AV_PIX_FMT_BGR24);
    return ApplyToneMapping(ConvertFrame(from, size, CV_16UC4, AV_PIX_FMT_RGBA64),
                            frame_->color_primaries, frame_->color_trc);
  }

  Handle<AVFrame> frame_;
  std::shared_ptr<ScalerPool> scalers_;
  int orientation_ = 1;
  mutable std::array<PlanePyramid, 3> pyramids_;
};

}  // namespace

std::shared_ptr<ScalerPool> MakeScalerPool() { return std::make_shared<ScalerPool>(); }

std::shared_ptr<const ImageSource> MakeFrameImageSource(Handle<AVFrame> frame,
                                                        std::shared_ptr<ScalerPool> scalers) {
  return std::make_shared<FrameImageSource>(std::move(frame), std::move(scalers));
}

int ConvertMatrixToOrientation(const uint8_t* display_matrix) {
  return std::max(1,
                  av_exif_matrix_to_orientation(reinterpret_cast<const int32_t*>(display_matrix)));
}

}  // namespace vinea
