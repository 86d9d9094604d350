#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "vinea/media/ffmpeg.h"
#include "vinea/media/frame_image_source.h"
#include "vinea/media/frame_source.h"

namespace vinea {

// Throws InputError, naming `path`, if `frame_count` exceeds kMaxFrames.
void CheckFrameCount(const std::filesystem::path& path, int64_t frame_count);

// The main video stream of a file.
class VideoFile final : public VideoReader::Source {
 public:
  VideoFile(std::filesystem::path path, int thread_count);

  [[nodiscard]] std::optional<Frame> ReadFrame() override;
  [[nodiscard]] int GetExpectedFrameCount() const override;
  [[nodiscard]] double GetFramesPerSecond() const override { return frames_per_second_; }

  struct Extent {
    int frame_count = 0;
    double duration_s = 0;
    // One for each frame, in display order, from 0.
    std::vector<double> frame_times_s;
  };
  // Measures the actual frame count and duration without decoding. The header may be wrong.
  [[nodiscard]] Extent MeasureExtent() const;

  // Seeks forward to the frame at `time_s`, which invalidates GetReadErrors(). If keyframes are
  // very far apart, it returns an earlier frame.
  [[nodiscard]] std::optional<Frame> SeekTo(double time_s);

 private:
  [[nodiscard]] double GetHeaderDurationS() const;
  // Returns null at the end of the stream.
  [[nodiscard]] ffmpeg::Handle<AVFrame> DecodeFrame();
  void SendNextPacket();
  [[nodiscard]] Frame MakeFrame(ffmpeg::Handle<AVFrame> decoded, double time_s);
  [[nodiscard]] double ComputeFrameTimeS(const AVFrame& decoded);
  void RecordCorruptInterval(double until_s);
  void RecordEndOfStreamErrors();

  std::filesystem::path path_;
  ffmpeg::Handle<AVFormatContext> container_;
  AVStream* stream_ = nullptr;
  ffmpeg::Handle<AVCodecContext> decoder_;
  ffmpeg::Handle<AVPacket> packet_ = ffmpeg::TakeOwnership(av_packet_alloc());
  std::shared_ptr<ScalerPool> scalers_ = MakeScalerPool();
  double frames_per_second_ = 0;

  // The timestamp that maps to time 0.
  std::optional<double> origin_s_;
  std::optional<double> last_time_s_;
  bool drained_ = false;
  // A read or decode error has occurred since the last frame.
  bool has_pending_error_ = false;
  // The latest read of the container failed, or returned a partial packet.
  bool is_truncated_ = false;
  // The demuxer logged an error while the streams were probed.
  bool has_probe_error_ = false;
  // The interval that the last message in `read_errors_` reports.
  double error_start_s_ = 0;
  double error_end_s_ = 0;
};

}  // namespace vinea
