#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vinea/media/take.h"
#include "vinea/media/video_reader.h"

namespace vinea {

struct TakeFrame {
  Frame frame;
  // False for a corrupt image in a directory. Its `frame` is a placeholder that repeats the
  // previous readable image, or the first one at the start of the take.
  bool readable = true;
};

// Streams the frames of a take. Frame numbers are consecutive from 1, and numbers and times
// continue from one file to the next. Only one file is open at a time.
class TakeReader {
 public:
  // Throws InputError if any file cannot be opened, or the total is past the frame limit.
  explicit TakeReader(Take take, int thread_count = 1);

  // Returns nullopt after the last frame.
  [[nodiscard]] std::optional<TakeFrame> ReadFrame();

  // The headers' estimate, for progress reports; 0 if unknown.
  [[nodiscard]] int GetExpectedFrameCount() const { return expected_frame_count_; }
  // Of the first file.
  [[nodiscard]] double GetFramesPerSecond() const { return frames_per_second_; }
  // One message for each unreadable part of the files that have been read to their end.
  [[nodiscard]] const std::vector<std::string>& GetReadErrors() const { return read_errors_; }

 private:
  void OpenNextFile();
  // Numbers and times are relative to the open file. Returns nullopt at its end.
  [[nodiscard]] std::optional<TakeFrame> ReadFileFrame();

  Take take_;
  int thread_count_;
  int expected_frame_count_ = 0;
  double frames_per_second_ = 0;
  std::vector<std::string> read_errors_;

  size_t next_path_index_ = 0;
  std::unique_ptr<VideoReader> reader_;
  // The next readable frame of `reader_`, if it has been decoded already.
  std::optional<Frame> pending_frame_;
  // The last frame that ReadFileFrame() returned.
  Frame previous_frame_;
  // The number of images if the open file is a directory, and otherwise 0.
  int image_count_ = 0;
  int frame_offset_ = 0;
  double time_offset_s_ = 0;
};

// The sum of MeasureVideoDurationS() over the files.
[[nodiscard]] double MeasureDurationS(const Take& take);

// SampleVideoFrames() over all the files. Each contributes in proportion to its duration.
[[nodiscard]] std::vector<std::shared_ptr<const ImageSource>> SampleTake(const Take& take,
                                                                         int sample_count);

}  // namespace vinea
