#include "vinea/media/take_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <utility>

#include "vinea/media/pixel_limits.h"
#include "vinea/media/video_file.h"

namespace vinea {
namespace {

// Element i is the time at which file i ends.
std::vector<double> MeasureEndTimesS(const Take& take) {
  std::vector<double> end_times_s(take.GetPaths().size());
  std::ranges::transform(take.GetPaths(), end_times_s.begin(), MeasureVideoDurationS);
  std::partial_sum(end_times_s.begin(), end_times_s.end(), end_times_s.begin());
  return end_times_s;
}

}  // namespace

TakeReader::TakeReader(Take take, int thread_count)
    : take_(std::move(take)), thread_count_(thread_count) {
  OpenNextFile();
  frames_per_second_ = reader_->GetFramesPerSecond();
  int64_t frame_count = reader_->GetExpectedFrameCount();
  // Opening the later files now reports a bad one before any frame is processed.
  for (const auto& path : take_.GetPaths() | std::views::drop(1)) {
    frame_count += VideoReader(path).GetExpectedFrameCount();
  }
  // A header can overstate the length, so the limit applies to the measured duration.
  if (frame_count > kMaxFrames && take_.GetPaths().size() > 1) {
    CheckFrameCount(take_.ToString(), std::llround(MeasureDurationS(take_) * frames_per_second_));
  }
  expected_frame_count_ = static_cast<int>(std::min<int64_t>(frame_count, kMaxFrames));
}

void TakeReader::OpenNextFile() {
  reader_ = std::make_unique<VideoReader>(take_.GetPaths()[next_path_index_++], thread_count_);
  pending_frame_ = reader_->ReadFrame();
  // A VideoReader always has a first frame.
  const Frame first_frame = pending_frame_.value_or(Frame());
  image_count_ = first_frame.file.empty() ? 0 : reader_->GetExpectedFrameCount();
  previous_frame_ = {.image = previous_frame_.image ? previous_frame_.image : first_frame.image};
}

std::optional<TakeFrame> TakeReader::ReadFileFrame() {
  if (!pending_frame_) pending_frame_ = reader_->ReadFrame();
  const int number = previous_frame_.number + 1;
  if (pending_frame_ && pending_frame_->number == number) {
    previous_frame_ = *std::exchange(pending_frame_, std::nullopt);
    return TakeFrame{previous_frame_};
  }
  if (number > image_count_) return std::nullopt;
  previous_frame_ = {number, (number - 1) / kImageSequenceFramesPerSecond, previous_frame_.image};
  return TakeFrame{previous_frame_, /*readable=*/false};
}

std::optional<TakeFrame> TakeReader::ReadFrame() {
  while (reader_) {
    if (std::optional<TakeFrame> next = ReadFileFrame()) {
      Frame& frame = next->frame;
      frame.number += frame_offset_;
      frame.time_s = std::round(1000 * (frame.time_s + time_offset_s_)) / 1000;
      if (frame.number > kMaxFrames) CheckFrameCount(take_.ToString(), frame.number);
      return next;
    }
    frame_offset_ += previous_frame_.number;
    time_offset_s_ += previous_frame_.time_s + std::max(1 / reader_->GetFramesPerSecond(), 0.001);
    read_errors_.append_range(reader_->GetReadErrors());
    reader_.reset();
    if (next_path_index_ < take_.GetPaths().size()) OpenNextFile();
  }
  return std::nullopt;
}

double MeasureDurationS(const Take& take) { return MeasureEndTimesS(take).back(); }

std::vector<std::shared_ptr<const ImageSource>> SampleTake(const Take& take, int sample_count) {
  const auto& paths = take.GetPaths();
  // Measuring a duration can read the whole file.
  if (paths.size() == 1) return SampleVideoFrames(paths.front(), sample_count);
  const std::vector<double> end_times_s = MeasureEndTimesS(take);
  std::vector<std::shared_ptr<const ImageSource>> samples;
  for (size_t index = 0; index < paths.size(); ++index) {
    const double fraction = end_times_s[index] / std::max(end_times_s.back(), 0.001);
    const auto missing_count = std::lround(fraction * sample_count) - std::ssize(samples);
    samples.append_range(SampleVideoFrames(paths[index], static_cast<int>(missing_count)));
  }
  return samples;
}

}  // namespace vinea
