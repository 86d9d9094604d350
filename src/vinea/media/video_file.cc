#include "vinea/media/video_file.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/media/container.h"
#include "vinea/media/pixel_limits.h"

namespace vinea {
namespace {

// Errors closer together than this are reported as one interval.
constexpr double kErrorMergeIntervalS = 2;
// For a stream with no timestamps and no stated rate.
constexpr double kDefaultFramesPerSecond = 30;

double GetStreamFrameRate(const AVStream& stream) {
  for (const AVRational rate : {stream.avg_frame_rate, stream.r_frame_rate}) {
    if (std::isnormal(av_q2d(rate))) return av_q2d(rate);
  }
  return kDefaultFramesPerSecond;
}

// Cameras add cover art, small previews and large stills at a low rate, in any order. As in
// FFmpeg's own program, the largest stream wins, with a bonus for the default one. Muxers mark the
// first stream as the default even if it is a preview or a series of stills, so the flag cannot
// decide.
AVStream* SelectMainStream(const AVFormatContext& container) {
  constexpr double kMinVideoFramesPerSecond = 10;
  constexpr int kDefaultStreamWeight = 4;
  const auto rank = [&](const AVStream* stream) {
    const int weight =
        (stream->disposition & AV_DISPOSITION_DEFAULT) != 0 ? kDefaultStreamWeight : 1;
    return std::tuple(stream->nb_frames != 1,
                      std::min(std::round(GetStreamFrameRate(*stream)), kMinVideoFramesPerSecond),
                      1.0 * weight * stream->codecpar->width * stream->codecpar->height);
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(container.streams, container.nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
        (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0 &&
        (best == nullptr || rank(stream) > rank(best))) {
      best = stream;
    }
  }
  return best;
}

// This decodes a few frames, so the frame size limit applies here too.
void ProbeStreams(AVFormatContext& container) {
  std::vector<AVDictionary*> options(container.nb_streams);
  for (auto& option : options) av_dict_set_int(&option, "max_pixels", kMaxFramePixels, 0);
  // A stream that stays unknown matters only if it is the main one, which then fails to decode.
  static_cast<void>(avformat_find_stream_info(&container, options.data()));
  for (auto& option : options) av_dict_free(&option);
}

// An MP4 index has an entry for every frame, unless the file is fragmented.
bool IsMp4(const AVFormatContext& container) {
  return container.iformat == av_find_input_format("mov");
}

// Matroska stores whole milliseconds. Finer times would change the outcome of comparisons, so the
// same frames would give a different count in another container.
double RoundToMilliseconds(double time_s) { return std::round(1000 * time_s) / 1000; }

}  // namespace

void CheckFrameCount(const std::filesystem::path& path, int64_t frame_count) {
  if (frame_count <= kMaxFrames) return;
  throw InputError("{}: is past the limit of {} frames. Cut it into shorter videos.", path.string(),
                   kMaxFrames);
}

VideoFile::VideoFile(std::filesystem::path path, int thread_count)
    : path_(std::move(path)),
      container_(OpenContainer(path_)),
      stream_(SelectMainStream(*container_)) {
  // An MP4 header describes its streams completely, which avoids decoding the first frames twice.
  const bool has_complete_header = stream_ != nullptr && stream_->codecpar->width > 0 &&
                                   IsMp4(*container_) && stream_->nb_frames > 0 &&
                                   stream_->avg_frame_rate.num > 0;
  if (!has_complete_header) {
    const int initial_error_count = ffmpeg::GetDemuxerErrorCount();
    ProbeStreams(*container_);
    has_probe_error_ = ffmpeg::GetDemuxerErrorCount() > initial_error_count;
    stream_ = SelectMainStream(*container_);
  }
  if (stream_ == nullptr) throw InputError("{}: the file holds no video.", path_.string());
  for (AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
    if (stream != stream_) stream->discard = AVDISCARD_ALL;
  }
  decoder_ = OpenDecoder(path_, *stream_, thread_count);
  frames_per_second_ = GetStreamFrameRate(*stream_);
  if (GetExpectedFrameCount() > kMaxFrames) CheckFrameCount(path_, MeasureExtent().frame_count);
}

double VideoFile::GetHeaderDurationS() const {
  if (stream_->duration > 0) {
    return static_cast<double>(stream_->duration) * av_q2d(stream_->time_base);
  }
  return static_cast<double>(std::max<int64_t>(container_->duration, 0)) / AV_TIME_BASE;
}

int VideoFile::GetExpectedFrameCount() const {
  return cv::saturate_cast<int>(std::min(GetHeaderDurationS() * frames_per_second_, 1e9));
}

std::optional<Frame> VideoFile::ReadFrame() {
  auto decoded = DecodeFrame();
  if (!decoded) {
    RecordEndOfStreamErrors();
    return std::nullopt;
  }
  CheckFrameCount(path_, decoder_->frame_num);
  const double time_s = ComputeFrameTimeS(*decoded);
  if (has_pending_error_ || decoded->decode_error_flags != 0 ||
      (decoded->flags & AV_FRAME_FLAG_CORRUPT) != 0) {
    // Errors in the last frames of a truncated file are reported with the truncation.
    if (!is_truncated_) RecordCorruptInterval(time_s);
    has_pending_error_ = false;
  }
  last_time_s_ = time_s;
  return MakeFrame(std::move(decoded), time_s);
}

VideoFile::Extent VideoFile::MeasureExtent() const {
  int frame_count = 0;
  std::vector<double> times_s;
  const auto add_timestamp = [&](int64_t timestamp) {
    ++frame_count;
    if (timestamp == AV_NOPTS_VALUE) return;
    times_s.push_back(static_cast<double>(timestamp) * av_q2d(stream_->time_base));
  };
  if (IsMp4(*container_) && stream_->nb_frames == avformat_index_get_entries_count(stream_)) {
    while (frame_count < stream_->nb_frames)
      add_timestamp(avformat_index_get_entry(stream_, frame_count)->timestamp);
  } else {
    const auto container = OpenContainer(path_);
    const auto packet = ffmpeg::TakeOwnership(av_packet_alloc());
    while (frame_count <= kMaxFrames && av_read_frame(container.get(), packet.get()) >= 0) {
      if (packet->stream_index == stream_->index) {
        add_timestamp(packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts);
      }
      av_packet_unref(packet.get());
    }
  }
  std::ranges::sort(times_s);
  const double first_s = times_s.empty() ? 0 : times_s.front();
  for (double& time_s : times_s) time_s -= first_s;
  const double interval_s = 1 / frames_per_second_;
  const double duration_s =
      times_s.empty() ? frame_count * interval_s : times_s.back() + interval_s;
  // Some packets have no timestamp, as in a raw stream.
  if (std::ssize(times_s) < frame_count) {
    times_s.resize(frame_count);
    for (int i = 0; i < frame_count; ++i) times_s[i] = duration_s * i / frame_count;
  }
  return {frame_count, duration_s, std::move(times_s)};
}

std::optional<Frame> VideoFile::SeekTo(double time_s) {
  // By default, encoders insert a keyframe at least every 250 frames.
  constexpr int kMaxDecodedFrames = 300;
  std::optional<Frame> frame;
  // The first frame defines the timestamp of time 0.
  if (!last_time_s_) frame = ReadFrame();
  const auto to_timestamp = [&](double at_s) {
    constexpr double kMaxTicks = 1e18;
    const double ticks = (at_s + origin_s_.value_or(0)) / av_q2d(stream_->time_base);
    return std::llround(std::clamp(ticks, -kMaxTicks, kMaxTicks));
  };
  // Containers round timestamps in different ways.
  const double tolerance_s = 0.25 / frames_per_second_;
  const int64_t target = to_timestamp(time_s + tolerance_s);
  const AVIndexEntry* keyframe =
      avformat_index_get_entry_from_timestamp(stream_, target, AVSEEK_FLAG_BACKWARD);
  const bool is_in_current_gop = IsMp4(*container_) && keyframe != nullptr &&
                                 keyframe->timestamp <= to_timestamp(last_time_s_.value_or(0));
  const auto seek = [&](int64_t timestamp) {
    if (av_seek_frame(container_.get(), stream_->index, timestamp, AVSEEK_FLAG_BACKWARD) < 0)
      return;
    avcodec_flush_buffers(decoder_.get());
    av_packet_unref(packet_.get());
    drained_ = false;
    last_time_s_ = -1 / frames_per_second_;
    frame = ReadFrame();
  };
  if (origin_s_ && last_time_s_ < time_s - tolerance_s && !is_in_current_gop) {
    seek(target);
    // A keyframe may precede the target in decode order and follow it in display order.
    if (last_time_s_ > time_s + tolerance_s) seek(to_timestamp(time_s - 1));
  }
  for (int remaining_count = kMaxDecodedFrames;
       remaining_count > 0 && last_time_s_ < time_s - tolerance_s; --remaining_count) {
    std::optional<Frame> next = ReadFrame();
    if (!next) break;
    frame = std::move(next);
  }
  return frame;
}

ffmpeg::Handle<AVFrame> VideoFile::DecodeFrame() {
  // A draining decoder has at most a frame for each thread, and those it holds for reordering.
  int remaining_attempts = 64;
  auto decoded = ffmpeg::TakeOwnership(av_frame_alloc());
  while (remaining_attempts > 0) {
    const int code = avcodec_receive_frame(decoder_.get(), decoded.get());
    if (code >= 0) return decoded;
    if (code == AVERROR_EOF) break;
    if (code == AVERROR(ENOMEM)) throw std::bad_alloc();
    if (code != AVERROR(EAGAIN)) has_pending_error_ = true;
    if (drained_) {
      --remaining_attempts;
    } else {
      SendNextPacket();
    }
  }
  return nullptr;
}

void VideoFile::SendNextPacket() {
  // A packet that the decoder declined with EAGAIN is still pending.
  while (packet_->data == nullptr) {
    const int initial_error_count = ffmpeg::GetDemuxerErrorCount();
    const int code = av_read_frame(container_.get(), packet_.get());
    const bool has_demuxer_error = ffmpeg::GetDemuxerErrorCount() > initial_error_count;
    if (code < 0) {
      is_truncated_ = is_truncated_ || has_demuxer_error || code != AVERROR_EOF ||
                      IsTruncated(path_, *container_);
      drained_ = avcodec_send_packet(decoder_.get(), nullptr) != AVERROR(EAGAIN);
      return;
    }
    has_pending_error_ = has_pending_error_ || has_demuxer_error;
    if (packet_->stream_index != stream_->index || packet_->size == 0) {
      av_packet_unref(packet_.get());
      continue;
    }
    const bool partial = (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
    is_truncated_ = partial && avio_feof(container_->pb) != 0;
    has_pending_error_ = has_pending_error_ || partial;
  }
  const int code = avcodec_send_packet(decoder_.get(), packet_.get());
  if (code == AVERROR(EAGAIN)) return;
  has_pending_error_ = has_pending_error_ || code < 0;
  av_packet_unref(packet_.get());
}

Frame VideoFile::MakeFrame(ffmpeg::Handle<AVFrame> decoded, double time_s) {
  const cv::Rect crop_rect =
      GetCropRect(stream_->codecpar->coded_side_data, stream_->codecpar->nb_coded_side_data,
                  {decoded->width, decoded->height});
  decoded->crop_left = crop_rect.x;
  decoded->crop_top = crop_rect.y;
  decoded->crop_right = decoded->width - crop_rect.br().x;
  decoded->crop_bottom = decoded->height - crop_rect.br().y;
  ffmpeg::CheckStatus(av_frame_apply_cropping(decoded.get(), AV_FRAME_CROP_UNALIGNED),
                      path_.string());
  decoded->sample_aspect_ratio =
      av_guess_sample_aspect_ratio(container_.get(), stream_, decoded.get());
  return {.time_s = RoundToMilliseconds(time_s),
          .image = MakeFrameImageSource(std::move(decoded), scalers_)};
}

double VideoFile::ComputeFrameTimeS(const AVFrame& decoded) {
  const double expected_s =
      last_time_s_ ? *last_time_s_ + std::max(1 / frames_per_second_, 0.001) : 0;
  if (decoded.best_effort_timestamp == AV_NOPTS_VALUE) return expected_s;
  const double timestamp_s =
      0.001 * static_cast<double>(
                  av_rescale_q(decoded.best_effort_timestamp, stream_->time_base, {1, 1000}));
  // Timestamps restart where two recordings were concatenated.
  if (!origin_s_ || RoundToMilliseconds(timestamp_s - *origin_s_) <=
                        RoundToMilliseconds(last_time_s_.value_or(0))) {
    origin_s_ = timestamp_s - expected_s;
  }
  return timestamp_s - *origin_s_;
}

void VideoFile::RecordCorruptInterval(double until_s) {
  const double from_s = last_time_s_.value_or(0);
  if (read_errors_.empty() || from_s > error_end_s_ + kErrorMergeIntervalS) {
    read_errors_.emplace_back();
    error_start_s_ = from_s;
  }
  error_end_s_ = until_s;
  read_errors_.back() =
      fmt::format("{}: damaged between {:.1f} s and {:.1f} s, where frames are lost or flawed.",
                  path_.string(), error_start_s_, error_end_s_);
}

void VideoFile::RecordEndOfStreamErrors() {
  const double end_s = last_time_s_.value_or(0);
  if (is_truncated_ || has_pending_error_ || (has_probe_error_ && read_errors_.empty())) {
    const double header_duration_s = GetHeaderDurationS();
    if (header_duration_s > end_s + 2 / frames_per_second_) {
      read_errors_.push_back(
          fmt::format("{}: cut short: the part from {:.1f} s to {:.1f} s is lost.", path_.string(),
                      end_s, header_duration_s));
    } else if (is_truncated_ || has_pending_error_) {
      read_errors_.push_back(
          fmt::format("{}: cut short: what follows {:.1f} s is lost.", path_.string(), end_s));
    } else {
      read_errors_.push_back(
          fmt::format("{}: damaged near its start, where frames are lost.", path_.string()));
    }
  }
  is_truncated_ = has_pending_error_ = has_probe_error_ = false;
}

}  // namespace vinea
