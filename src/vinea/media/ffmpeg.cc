#include "vinea/media/ffmpeg.h"

#include <fmt/format.h>

#include <array>
#include <cstdarg>
#include <mutex>
#include <stdexcept>

#include "vinea/media/ffmpeg_log_guard.h"

namespace vinea::ffmpeg {
namespace {

thread_local int demuxer_error_count = 0;

void CountDemuxerErrors(void* source, int level, const char* format, va_list values) {
  if (!FfmpegLogGuard::IsActive()) av_log_default_callback(source, level, format, values);
  if (level <= AV_LOG_ERROR && source != nullptr &&
      *static_cast<const AVClass**>(source) == avformat_get_class()) {
    ++demuxer_error_count;
  }
}

}  // namespace

std::string FormatErrorCode(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  return av_make_error_string(text.data(), text.size(), code);
}

void CheckStatus(int code, std::string_view error_prefix) {
  if (code < 0)
    throw std::runtime_error(fmt::format("{}: {}", error_prefix, FormatErrorCode(code)));
}

void InstallLogCallback() {
  static std::once_flag once;
  std::call_once(once, av_log_set_callback, CountDemuxerErrors);
}

int GetDemuxerErrorCount() { return demuxer_error_count; }

std::string MakeFileUrl(const std::filesystem::path& path) { return "file:" + path.string(); }

cv::Mat AllocatePaddedImage(cv::Size size, int type) {
  return cv::Mat(size.height + 1, FFALIGN(size.width, 64), type)(cv::Rect({}, size));
}

Handle<AVFrame> WrapInFrame(const cv::Mat& pixels, AVPixelFormat format) {
  auto frame = TakeOwnership(av_frame_alloc());
  frame->format = format;
  frame->width = pixels.cols;
  frame->height = pixels.rows;
  frame->color_range = AVCOL_RANGE_JPEG;
  frame->data[0] = pixels.data;
  frame->linesize[0] = static_cast<int>(pixels.step[0]);
  // Without a reference-counted buffer, FFmpeg would copy the pixels.
  frame->buf[0] = av_buffer_create(
      pixels.data, pixels.step[0] * pixels.rows, [](void*, uint8_t*) {}, nullptr, 0);
  if (frame->buf[0] == nullptr) throw std::bad_alloc();
  return frame;
}

}  // namespace vinea::ffmpeg
