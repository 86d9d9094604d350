#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/media/video_reader.h"

namespace vinea {

struct Keyframes;
struct TrackingResult;

// Per report, as kMaxThumbnailCount.
inline constexpr size_t kMaxPreviewFrameCount = 500;

// A downscaled frame, in which a person sees the counted bunches and looks for missed ones.
struct PreviewFrame {
  struct LabeledBox {
    // 0 for a bunch that is not counted, because it is in a background row or outside the stretch.
    int id = 0;
    // In fractions of the frame's width and height.
    Box box;
  };
  int number = 0;
  double time_s = 0;
  // Of the full-size frame.
  cv::Size size;
  std::string jpeg;
  std::vector<LabeledBox> boxes;
};

// Encodes some of the keyframes during tracking, so that the video is not decoded twice.
class PreviewSampler {
 public:
  // Returns `keyframes` with callbacks that refer to this object.
  [[nodiscard]] Keyframes Attach(Keyframes keyframes);

  // Call it after tracking. Selects frames about half a frame's width apart, and adds the boxes of
  // all counted and background bunches, with the id 0.
  [[nodiscard]] std::vector<PreviewFrame> SelectFrames(const TrackingResult& tracked);

 private:
  struct Sample {
    int keyframe_index = 0;
    PreviewFrame frame;
  };

  void AddKeyframe(const Frame& frame);
  void EncodeIfSampled(const Frame& frame);

  std::mutex mutex_;
  // By frame number.
  std::map<int, Sample> samples_;
  // In keyframes. It doubles whenever there are over kMaxPreviewFrameCount samples.
  int stride_ = 2;
  int keyframe_count_ = 0;
  std::optional<Frame> last_keyframe_;
};

// Gives the boxes of `tracks` their ids. If the stretch has a start or an end, drops the frames
// beyond it that show none of them.
void LabelPreviewFrames(std::span<const Track> tracks, std::optional<double> start_s,
                        std::optional<double> end_s, std::vector<PreviewFrame>& frames);

}  // namespace vinea
