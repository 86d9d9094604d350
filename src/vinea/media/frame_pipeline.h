#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/media/take.h"
#include "vinea/media/video_reader.h"

namespace vinea {

// The processing of one frame, in four stages. Serial stages receive the frames in order, so
// results do not depend on the thread count.
class FrameTask {
 public:
  virtual ~FrameTask() = default;
  // Parallel: depends on this frame only.
  virtual void PrepareFrame() = 0;
  // Serial: acquires state from the preceding frames.
  virtual void LinkToPreviousFrame() {}
  // Parallel: depends on this frame and on the acquired state.
  virtual void CompareWithPreviousFrame() {}
  // Serial: appends to the result.
  virtual void CollectResults() = 0;
};

// The display name of a video file or a directory of frames, from its normalized path. Several
// names are joined by " + ".
[[nodiscard]] std::string GetVideoName(const Take& video);

struct VideoPass {
  double frames_per_second = 0;
  // One message for each part that could not be read.
  std::vector<std::string> read_errors;
  // One message for each capture quality problem, if the pass computed optical flow.
  std::vector<std::string> capture_warnings;
  int decoded_frame_count = 0;
};

using FrameTaskFactory = std::function<std::unique_ptr<FrameTask>(Frame)>;

// Decodes `video` once and runs the task that `make_task` returns for each frame, all within
// `context.threads`. `make_task` is called in frame order. Only a few frames are in memory at a
// time. An unreadable image of a directory is skipped, unless `make_unreadable_task` is given. That
// receives its placeholder (see TakeFrame), so that the frame numbers are consecutive.
VideoPass ProcessFrames(const Take& video, std::string_view stage,
                        const FrameTaskFactory& make_task, const Context& context,
                        const FrameTaskFactory& make_unreadable_task = {});

}  // namespace vinea
