#pragma once

// FFmpeg's C interface, with RAII wrappers for its handles. Only this layer includes it.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/exif.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <filesystem>
#include <memory>
#include <new>
#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>

namespace vinea::ffmpeg {

struct HandleDeleter {
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVFormatContext* input) const { avformat_close_input(&input); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { sws_free_context(&scaler); }
};

template <typename T>
using Handle = std::unique_ptr<T, HandleDeleter>;

// Wraps the result of an FFmpeg allocation function. Throws std::bad_alloc if it is null.
template <typename T>
[[nodiscard]] Handle<T> TakeOwnership(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Handle<T>(allocated);
}

[[nodiscard]] std::string FormatErrorCode(int code);

// Throws std::runtime_error, with `error_prefix` and the cause, if `code` is negative.
void CheckStatus(int code, std::string_view error_prefix);

// Installs the log callback for GetDemuxerErrorCount() and FfmpegLogGuard. Call it before using
// FFmpeg.
void InstallLogCallback();

// The number of errors that demuxers have logged on this thread. Some skip corrupt data and report
// it only in the log.
[[nodiscard]] int GetDemuxerErrorCount();

// A file: URL, so that a file name with a colon is not parsed as a protocol.
[[nodiscard]] std::string MakeFileUrl(const std::filesystem::path& path);

// Allocates an image with row padding, since FFmpeg's SIMD code processes whole blocks.
[[nodiscard]] cv::Mat AllocatePaddedImage(cv::Size size, int type);

// A full-range frame that points at `pixels`, which must outlive it.
[[nodiscard]] Handle<AVFrame> WrapInFrame(const cv::Mat& pixels, AVPixelFormat format);

}  // namespace vinea::ffmpeg
