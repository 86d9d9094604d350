#include "vinea/media/video_reader.h"

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/media/file_image_source.h"
#include "vinea/media/frame_source.h"
#include "vinea/media/image_file.h"
#include "vinea/media/video_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Empty if `path` should be opened as a video file.
std::vector<fs::path> ListSequenceImages(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) {
    return IsImageFile(path) ? std::vector{path} : std::vector<fs::path>{};
  }
  auto image_paths = ListImageFiles(path);
  if (image_paths.empty()) {
    throw InputError(
        "{}: the directory holds no frames. Give a video file, or a directory of images.",
        path.string());
  }
  CheckFrameCount(path, std::ssize(image_paths));
  return image_paths;
}

class ImageSequence final : public VideoReader::Source {
 public:
  explicit ImageSequence(std::vector<fs::path> image_paths)
      : image_paths_(std::move(image_paths)) {}

  [[nodiscard]] std::optional<Frame> ReadFrame() override {
    while (next_index_ < image_paths_.size()) {
      const size_t index = next_index_++;
      try {
        return Frame{.number = static_cast<int>(index) + 1,
                     .time_s = static_cast<double>(index) / kImageSequenceFramesPerSecond,
                     .image = OpenImage(image_paths_[index]),
                     .file = image_paths_[index]};
      } catch (const InputError& error) {
        if (image_paths_.size() == 1) throw;
        read_errors_.emplace_back(error.what());
      }
    }
    return std::nullopt;
  }
  [[nodiscard]] int GetExpectedFrameCount() const override {
    return static_cast<int>(image_paths_.size());
  }
  [[nodiscard]] double GetFramesPerSecond() const override { return kImageSequenceFramesPerSecond; }

 private:
  std::vector<fs::path> image_paths_;
  size_t next_index_ = 0;
};

// Up to `count` evenly spaced frame indices. They do not depend on timestamps, so the same frames
// give the same samples at any frame rate, and as a directory of images.
std::vector<size_t> SelectSampleIndices(size_t frame_count, size_t count) {
  // Phones put a keyframe at every multiple of this, so seeking there requires little decoding.
  constexpr size_t kKeyframeInterval = 60;
  count = std::min(count, frame_count);
  const size_t alignment = frame_count > kKeyframeInterval * count ? kKeyframeInterval : 1;
  std::vector<size_t> indices(count);
  for (size_t i = 0; i < count; ++i)
    indices[i] = (2 * i + 1) * frame_count / (2 * count) / alignment * alignment;
  return indices;
}

std::vector<std::shared_ptr<const ImageSource>> SampleImages(
    const std::vector<fs::path>& image_paths, size_t count) {
  std::vector<fs::path> selected_paths;
  for (const size_t index : SelectSampleIndices(image_paths.size(), count))
    selected_paths.push_back(image_paths[index]);
  ImageSequence sequence(std::move(selected_paths));
  std::vector<std::shared_ptr<const ImageSource>> images;
  while (const auto frame = sequence.ReadFrame()) images.push_back(frame->image);
  return images;
}

}  // namespace

VideoReader::VideoReader(const fs::path& path, int thread_count) {
  if (auto image_paths = ListSequenceImages(path); image_paths.empty()) {
    source_ = std::make_unique<VideoFile>(path, thread_count);
  } else {
    source_ = std::make_unique<ImageSequence>(std::move(image_paths));
  }
  first_frame_ = source_->ReadFrame();
  if (!first_frame_) {
    throw InputError("{}: not one frame can be decoded. Copy it again from the camera.",
                     path.string());
  }
}

VideoReader::~VideoReader() = default;

std::optional<Frame> VideoReader::ReadFrame() {
  auto frame = first_frame_ ? std::exchange(first_frame_, std::nullopt) : source_->ReadFrame();
  if (frame && frame->number == 0) frame->number = ++frame_count_;
  return frame;
}

int VideoReader::GetExpectedFrameCount() const { return source_->GetExpectedFrameCount(); }
double VideoReader::GetFramesPerSecond() const { return source_->GetFramesPerSecond(); }
const std::vector<std::string>& VideoReader::GetReadErrors() const {
  return source_->GetReadErrors();
}

double MeasureVideoDurationS(const fs::path& path) {
  const auto image_count = static_cast<double>(ListSequenceImages(path).size());
  return image_count > 0 ? image_count / kImageSequenceFramesPerSecond
                         : VideoFile(path, 1).MeasureExtent().duration_s;
}

std::vector<std::shared_ptr<const ImageSource>> SampleVideoFrames(const fs::path& path, int count) {
  if (count <= 0) return {};
  if (const auto image_paths = ListSequenceImages(path); !image_paths.empty())
    return SampleImages(image_paths, count);

  VideoFile video(path, 1);
  const std::vector<double> times_s = video.MeasureExtent().frame_times_s;
  std::vector<std::shared_ptr<const ImageSource>> images;
  double last_s = -1;
  for (const size_t index : SelectSampleIndices(times_s.size(), count)) {
    const auto frame = video.SeekTo(times_s[index]);
    if (frame && frame->time_s > last_s) images.push_back(frame->image);
    if (frame) last_s = frame->time_s;
  }
  return images;
}

}  // namespace vinea
