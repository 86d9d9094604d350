#include "vinea/media/video_writer.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "vinea/core/error.h"
#include "vinea/media/ffmpeg.h"

namespace vinea {
namespace {

using ffmpeg::CheckStatus;
using ffmpeg::TakeOwnership;

constexpr int kTicksPerSecond = 90'000;
// OpenH264's maximum frame area, less a margin for rounding up to macroblocks.
constexpr double kMaxPixels = 9'000'000;

struct CloseOutput {
  void operator()(AVFormatContext* output) const {
    avio_closep(&output->pb);
    avformat_free_context(output);
  }
};

cv::Size ComputeEncodableSize(cv::Size size) {
  const double scale = std::min(1.0, std::sqrt(kMaxPixels / size.area()));
  const auto align_side = [&](int length) {
    return std::max(16, FFALIGN(cvRound(length * scale), 2));
  };
  return {align_side(size.width), align_side(size.height)};
}

}  // namespace

struct VideoWriter::State {
  // Null drains the encoder.
  void EncodeFrame(const AVFrame* frame) const {
    CheckStatus(avcodec_send_frame(encoder.get(), frame), error_prefix);
    const auto packet = TakeOwnership(av_packet_alloc());
    int code = 0;
    while ((code = avcodec_receive_packet(encoder.get(), packet.get())) >= 0) {
      packet->duration = av_rescale_q(1, av_inv_q(encoder->framerate), encoder->time_base);
      av_packet_rescale_ts(packet.get(), encoder->time_base, output->streams[0]->time_base);
      CheckStatus(av_interleaved_write_frame(output.get(), packet.get()), error_prefix);
    }
    if (code != AVERROR(EAGAIN) && code != AVERROR_EOF) CheckStatus(code, error_prefix);
  }

  std::string error_prefix;
  std::unique_ptr<AVFormatContext, CloseOutput> output;
  ffmpeg::Handle<AVCodecContext> encoder;
  ffmpeg::Handle<SwsContext> scaler = TakeOwnership(sws_alloc_context());
  int64_t last_tick = -1;
};

VideoWriter::VideoWriter(const std::filesystem::path& path, cv::Size size, double frames_per_second,
                         double bits_per_pixel)
    : state_(std::make_unique<State>()) {
  CV_Assert(!size.empty() && frames_per_second > 0);
  ffmpeg::InstallLogCallback();
  const std::string& error_prefix = state_->error_prefix = path.string() + ": cannot be written";
  const AVCodec* codec = avcodec_find_encoder_by_name("libopenh264");
  if (codec == nullptr) CheckStatus(AVERROR_ENCODER_NOT_FOUND, error_prefix);
  state_->encoder = TakeOwnership(avcodec_alloc_context3(codec));
  AVCodecContext& encoder = *state_->encoder;
  size = ComputeEncodableSize(size);
  encoder.width = size.width;
  encoder.height = size.height;
  encoder.pix_fmt = AV_PIX_FMT_YUV420P;
  encoder.color_range = AVCOL_RANGE_MPEG;
  encoder.colorspace = AVCOL_SPC_BT709;
  encoder.color_primaries = AVCOL_PRI_BT709;
  encoder.color_trc = AVCOL_TRC_BT709;
  encoder.time_base = {1, kTicksPerSecond};
  encoder.framerate = av_d2q(frames_per_second, kTicksPerSecond);
  encoder.gop_size = cvCeil(2 * frames_per_second);
  // At a low rate, frames differ more, and each needs more bits.
  encoder.bit_rate =
      std::llround(bits_per_pixel * size.area() * std::clamp(frames_per_second, 30.0, 60.0));
  encoder.thread_count = 1;
  encoder.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  CheckStatus(avcodec_open2(&encoder, codec, nullptr), error_prefix);

  const std::string url = ffmpeg::MakeFileUrl(path);
  AVFormatContext* output = nullptr;
  CheckStatus(avformat_alloc_output_context2(&output, nullptr, "mp4", url.c_str()), error_prefix);
  state_->output.reset(output);
  AVStream* stream = avformat_new_stream(output, nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  stream->time_base = encoder.time_base;
  CheckStatus(avcodec_parameters_from_context(stream->codecpar, &encoder), error_prefix);
  if (const int code = avio_open(&output->pb, url.c_str(), AVIO_FLAG_WRITE); code < 0) {
    throw InputError("{}: {}.", error_prefix, ffmpeg::FormatErrorCode(code));
  }
  // With the index first, a browser can play the file while it loads.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "movflags", "faststart", 0);
  const int code = avformat_write_header(output, &options);
  av_dict_free(&options);
  CheckStatus(code, error_prefix);
}

VideoWriter::~VideoWriter() = default;

void VideoWriter::Write(const cv::Mat& bgr, double time_s) {
  CV_Assert(bgr.type() == CV_8UC3);
  const AVCodecContext& encoder = *state_->encoder;
  const auto frame = TakeOwnership(av_frame_alloc());
  frame->width = encoder.width;
  frame->height = encoder.height;
  frame->format = encoder.pix_fmt;
  frame->color_range = encoder.color_range;
  frame->colorspace = encoder.colorspace;
  const cv::Mat source = ffmpeg::AllocatePaddedImage(bgr.size(), CV_8UC3);
  bgr.copyTo(source);
  CheckStatus(sws_scale_frame(state_->scaler.get(), frame.get(),
                              ffmpeg::WrapInFrame(source, AV_PIX_FMT_BGR24).get()),
              state_->error_prefix);
  frame->pts = std::max<int64_t>(std::llround(time_s * kTicksPerSecond), state_->last_tick + 1);
  state_->last_tick = frame->pts;
  state_->EncodeFrame(frame.get());
}

void VideoWriter::Finish() {
  state_->EncodeFrame(nullptr);
  CheckStatus(av_write_trailer(state_->output.get()), state_->error_prefix);
  CheckStatus(avio_closep(&state_->output->pb), state_->error_prefix);
}

}  // namespace vinea
