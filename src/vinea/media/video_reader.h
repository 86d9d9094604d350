#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vinea/media/image_source.h"

namespace vinea {

struct Frame {
  // From 1, in display order. VideoReader skips the number of an unreadable image in a directory.
  int number = 0;
  // From the first frame, in whole milliseconds. Always later than the frame before.
  double time_s = 0;
  // Its size can change within a video.
  std::shared_ptr<const ImageSource> image;
  // The image file; empty for a frame of a video file.
  std::filesystem::path file;
};

// A directory of frames has no timestamps, so the frame rate of the paper's clips is assumed.
inline constexpr double kImageSequenceFramesPerSecond = 10;

// Streams the frames of a video file or of a directory of images. An image is a one-frame video.
class VideoReader {
 public:
  // Throws InputError if the input is missing, empty, not a video, or has no readable frame.
  explicit VideoReader(const std::filesystem::path& path, int thread_count = 1);
  ~VideoReader();

  // Returns nullopt after the last readable frame.
  [[nodiscard]] std::optional<Frame> ReadFrame();

  // The header's estimate, for progress reports only; 0 if unknown.
  [[nodiscard]] int GetExpectedFrameCount() const;
  [[nodiscard]] double GetFramesPerSecond() const;
  // One message for each part that could not be read so far. Any message causes exit status 3.
  [[nodiscard]] const std::vector<std::string>& GetReadErrors() const;

  class Source;

 private:
  std::unique_ptr<Source> source_;
  std::optional<Frame> first_frame_;
  int frame_count_ = 0;
};

// The actual duration, which may differ from the header's. No frame is decoded.
[[nodiscard]] double MeasureVideoDurationS(const std::filesystem::path& path);

// Returns up to `count` evenly spaced frames. It seeks, so the cost does not grow with the
// duration. The selection is deterministic.
[[nodiscard]] std::vector<std::shared_ptr<const ImageSource>> SampleVideoFrames(
    const std::filesystem::path& path, int count);

}  // namespace vinea
