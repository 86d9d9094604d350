#include "vinea/media/tone_map.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace vinea {

// FFmpeg takes seconds to build its lookup table, and rebuilds it whenever the size changes. The
// mapping is per pixel, so all images pass through one mapper in fixed-size strips.
cv::Mat ApplyToneMapping(const cv::Mat& rgba, AVColorPrimaries primaries,
                         AVColorTransferCharacteristic transfer) {
  constexpr int kStripLength = 8192;
  const cv::Mat strip_in = cv::Mat::zeros(1, kStripLength, CV_16UC4);
  const auto source_frame = ffmpeg::WrapInFrame(strip_in, AV_PIX_FMT_RGBA64);
  source_frame->color_primaries = primaries == AVCOL_PRI_UNSPECIFIED ? AVCOL_PRI_BT2020 : primaries;
  source_frame->color_trc = transfer;
  const cv::Mat strip_out(1, kStripLength, CV_16UC4);
  const auto destination_frame = ffmpeg::WrapInFrame(strip_out, AV_PIX_FMT_RGBA64);
  destination_frame->color_primaries = AVCOL_PRI_BT709;
  destination_frame->color_trc = AVCOL_TRC_BT709;

  const cv::Mat flattened = rgba.reshape(0, 1);
  cv::Mat mapped(flattened.size(), CV_8UC4);
  {
    static std::mutex mutex;
    static std::map<std::pair<int, int>, ffmpeg::Handle<SwsContext>> mappers;
    const std::scoped_lock lock(mutex);
    auto& mapper = mappers[{source_frame->color_primaries, transfer}];
    if (!mapper) mapper = ffmpeg::TakeOwnership(sws_alloc_context());
    // Values up to HDR reference white match an SDR file, and only brighter ones are clipped. The
    // perceptual intent preserves the sky, but darkens the fruit by a fifth or more.
    mapper->intent = SWS_INTENT_RELATIVE_COLORIMETRIC;
    for (int start = 0; start < flattened.cols; start += kStripLength) {
      const int length = std::min(kStripLength, flattened.cols - start);
      flattened.colRange(start, start + length).copyTo(strip_in.colRange(0, length));
      ffmpeg::CheckStatus(
          sws_scale_frame(mapper.get(), destination_frame.get(), source_frame.get()),
          "Tone mapping failed");
      strip_out.colRange(0, length).convertTo(mapped.colRange(start, start + length), CV_8U,
                                              1.0 / 257);
    }
  }
  cv::Mat bgr;
  cv::cvtColor(mapped.reshape(0, rgba.rows), bgr, cv::COLOR_RGBA2BGR);
  return bgr;
}

}  // namespace vinea
