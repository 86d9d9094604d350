#include "vinea/media/container.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <fstream>
#include <span>
#include <string>
#include <system_error>

#include "vinea/core/error.h"
#include "vinea/media/pixel_limits.h"

namespace vinea {
namespace {

// These formats are self-contained: they reference no other files.
constexpr const char* kFormats =
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,ivf,yuv4mpegpipe,gif,h264,hevc";

// MP4 starts with a length and "ftyp", and AVI with "RIFF" and a length.
std::string ReadSignature(const std::filesystem::path& path) {
  std::string start(8, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

}  // namespace

ffmpeg::Handle<AVFormatContext> OpenContainer(const std::filesystem::path& path) {
  ffmpeg::InstallLogCallback();
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw InputError("{}: cannot be read: {}.", path.string(), error.message());
  if (size == 0) throw InputError("{}: the file is empty. Copy it again.", path.string());

  AVDictionary* options = nullptr;
  av_dict_set(&options, "format_whitelist", kFormats, 0);
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  AVFormatContext* container = nullptr;
  const int code =
      avformat_open_input(&container, ffmpeg::MakeFileUrl(path).c_str(), nullptr, &options);
  av_dict_free(&options);
  if (code >= 0) return ffmpeg::TakeOwnership(container);
  if (code == AVERROR(EACCES) || code == AVERROR(EIO)) {
    throw InputError("{}: cannot be read: {}.", path.string(), ffmpeg::FormatErrorCode(code));
  }
  if (ReadSignature(path).ends_with("ftyp")) {
    throw InputError(
        "{}: the file has lost its index, as happens when a recording or a copy is cut short. "
        "Copy it again from the camera.",
        path.string());
  }
  throw InputError(
      "{}: not a video. Give a file such as MP4, MOV, MKV or AVI, or a directory of frames.",
      path.string());
}

bool IsTruncated(const std::filesystem::path& path, const AVFormatContext& container) {
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
  if (const std::string start = ReadSignature(path); start.starts_with("RIFF")) {
    // A writer that could not seek back to fill in the length leaves all of its bits set.
    const uint32_t length = AV_RL32(&start[4]);
    return length != UINT32_MAX && length > size;
  }
  return std::ranges::any_of(
      std::span(container.streams, container.nb_streams), [&](AVStream* stream) {
        const AVIndexEntry* last =
            avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
        return last != nullptr && last->pos > size - last->size;
      });
}

ffmpeg::Handle<AVCodecContext> OpenDecoder(const std::filesystem::path& path,
                                           const AVStream& stream, int thread_count) {
  const AVCodecParameters& parameters = *stream.codecpar;
  if (int64_t{parameters.width} * parameters.height > kMaxFramePixels) {
    throw InputError("{}: frames of {}x{} are past the limit of {} megapixels. Scale it down.",
                     path.string(), parameters.width, parameters.height,
                     kMaxFramePixels / 1'000'000);
  }
  const AVCodec* codec = avcodec_find_decoder(parameters.codec_id);
  auto decoder = ffmpeg::TakeOwnership(avcodec_alloc_context3(codec));
  ffmpeg::CheckStatus(avcodec_parameters_to_context(decoder.get(), &parameters), path.string());
  decoder->pkt_timebase = stream.time_base;
  decoder->max_pixels = kMaxFramePixels;
  // FFmpeg advises against more, and each thread holds frames of its own.
  decoder->thread_count = std::clamp(thread_count, 1, 16);
  const int code = codec == nullptr ? -1 : avcodec_open2(decoder.get(), codec, nullptr);
  // EAGAIN is from pthread_create().
  if (code == AVERROR(ENOMEM) || code == AVERROR(EAGAIN)) throw std::bad_alloc();
  if (code < 0) {
    throw InputError("{}: its frames ({}) cannot be decoded. Convert it to H.264.", path.string(),
                     avcodec_get_name(parameters.codec_id));
  }
  return decoder;
}

cv::Rect GetCropRect(const AVPacketSideData* side_data, int count, cv::Size size) {
  const auto* margins = av_packet_side_data_get(side_data, count, AV_PKT_DATA_FRAME_CROPPING);
  if (margins == nullptr || margins->size < 16) return {{}, size};
  const int64_t top = AV_RL32(margins->data);
  const int64_t bottom = size.height - int64_t{AV_RL32(margins->data + 4)};
  const int64_t left = AV_RL32(margins->data + 8);
  const int64_t right = size.width - int64_t{AV_RL32(margins->data + 12)};
  if (top >= bottom || left >= right) return {{}, size};
  return cv::Rect_<int64_t>(left, top, right - left, bottom - top);
}

}  // namespace vinea
