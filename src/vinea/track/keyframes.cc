#include "vinea/track/keyframes.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/median.h"
#include "vinea/infer/detector.h"

namespace vinea {
namespace {

// Detects at the median of its recent estimates of the best input size.
class AdaptiveDetector {
 public:
  explicit AdaptiveDetector(std::shared_ptr<const Detector> detector)
      : detector_(std::move(detector)) {}

  // For the keyframes, in order. One that updates the estimate is detected here, and its boxes are
  // reused by Detect().
  void Prepare(const Frame& frame) {
    constexpr size_t kHistorySize = 7;
    constexpr int kMaxUpdateInterval = 16;
    if (history_px_.empty()) history_px_ = {detector_->ChooseInputPx({&frame.image, 1})};
    Task task{ComputeMedian(history_px_)};
    if (++keyframe_count_ == next_update_) {
      next_update_ += std::min(next_update_, kMaxUpdateInterval);
      task.detections = detector_->Detect(*frame.image, task.input_px);
      if (history_px_.size() == kHistorySize) history_px_.erase(history_px_.begin());
      history_px_.push_back(detector_->RefineInputPx(*frame.image, *task.detections));
    }
    const std::scoped_lock lock(mutex_);
    tasks_[frame.number] = std::move(task);
  }

  [[nodiscard]] std::vector<Detection> Detect(const Frame& frame) {
    std::unique_lock lock(mutex_);
    const Task task = std::move(tasks_.extract(frame.number).mapped());
    lock.unlock();
    return task.detections ? *task.detections : detector_->Detect(*frame.image, task.input_px);
  }

 private:
  struct Task {
    float input_px = 0;
    std::optional<std::vector<Detection>> detections;
  };

  std::shared_ptr<const Detector> detector_;
  int keyframe_count_ = 0;
  int next_update_ = 2;
  std::vector<float> history_px_;
  std::mutex mutex_;
  // By frame number.
  std::map<int, Task> tasks_;
};

}  // namespace

KeyframeRule SelectEveryNthFrame(int skip) {
  if (skip < 1) throw InputError("skip is {}, and must be at least 1", skip);
  return [skip](const Frame& frame) { return (frame.number - 1) % skip == 0; };
}

KeyframeRule SelectFramesAtRate(double rate_hz) {
  if (!(rate_hz > 0)) throw InputError("the keyframe rate is {}, and must be above 0", rate_hz);
  // Timestamps are rounded, and a slightly early frame is nearer to the period than the next one.
  const double min_interval_s = 0.85 / rate_hz;
  return [min_interval_s, last_time_s = 0.0](const Frame& frame) mutable {
    const double interval_s = frame.time_s - last_time_s;
    if (frame.number > 1 && interval_s >= 0 && interval_s < min_interval_s) return false;
    last_time_s = frame.time_s;
    return true;
  };
}

KeyframeRule SelectFramesWithBoxes(const BoxesByFrame& boxes) {
  return
      [detect = MakeKeyframeDetector(boxes)](const Frame& frame) { return !detect(frame).empty(); };
}

KeyframeDetector MakeKeyframeDetector(ImageDetector detector) {
  return [detector = std::move(detector)](const Frame& frame) { return detector(*frame.image); };
}

KeyframeDetector MakeKeyframeDetector(BoxesByFrame boxes) {
  return [boxes = std::move(boxes)](const Frame& frame) {
    return frame.number <= std::ssize(boxes) ? boxes[frame.number - 1] : std::vector<Detection>();
  };
}

Keyframes MakeAdaptiveKeyframes(KeyframeRule rule, std::shared_ptr<const Detector> detector) {
  const auto adaptive = std::make_shared<AdaptiveDetector>(std::move(detector));
  return {std::move(rule), std::bind_front(&AdaptiveDetector::Detect, adaptive),
          std::bind_front(&AdaptiveDetector::Prepare, adaptive)};
}

}  // namespace vinea
