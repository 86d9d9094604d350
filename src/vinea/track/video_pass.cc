#include "vinea/track/video_pass.h"

#include <mutex>
#include <utility>

#include "vinea/flow/shot_boundaries.h"
#include "vinea/media/black_bars.h"
#include "vinea/track/capture_quality.h"

namespace vinea {
namespace {

// Two frames' parallel stages need each pyramid, and whichever runs first builds it.
class LazyPyramid {
 public:
  explicit LazyPyramid(const ImageSource& image)
      : frame_size_(image.GetSize()), gray_(MakeWorkingImage(image)) {}

  [[nodiscard]] const cv::Mat& GetGray() const { return gray_; }
  [[nodiscard]] const Pyramid& Get() {
    std::call_once(is_built_, [&] { pyramid_ = BuildPyramid(gray_, frame_size_); });
    return pyramid_;
  }

 private:
  cv::Size frame_size_;
  cv::Mat gray_;
  std::once_flag is_built_;
  Pyramid pyramid_;
};

struct PendingFrame {
  AnalyzedFrame analyzed;
  Frame uncropped;
  std::shared_ptr<LazyPyramid> pyramid;
  // Of the previous flow frame; null for the first frame.
  std::shared_ptr<LazyPyramid> previous_pyramid;
  ShotTransition transition = ShotTransition::kNone;

  void ComputeFlow() {
    if (analyzed.pyramid) return;
    const Pyramid& current = analyzed.pyramid.emplace(pyramid->Get());
    if (!previous_pyramid) return;
    analyzed.flow = ComputeSparseFlow(previous_pyramid->Get(), current);
    transition = ClassifyShotTransition(previous_pyramid->Get(), current, analyzed.flow);
    analyzed.is_shot_boundary = IsShotBoundary(transition);
  }

  void Detect(const KeyframeDetector& detector) {
    analyzed.record.is_keyframe = true;
    for (Detection& detection : analyzed.detections.emplace(detector(uncropped))) {
      detection.box -= cv::Point2d(analyzed.record.margin);
    }
  }
};

}  // namespace

struct FrameAnalyzer::State {
  Keyframes keyframes;
  FrameAnalyzerOptions options;
  FrameSink sink;
  KeyframeSelector selector{options.keyframes};
  std::optional<BlackBars> bars;
  std::shared_ptr<LazyPyramid> last_pyramid;
  cv::Size last_size;
  std::optional<PendingFrame> delayed;
  double last_keyframe_travel = 0;

  // Makes a shot's first or last frame a keyframe, since some bunches show in no other.
  void PromoteToKeyframe(PendingFrame& pending) const {
    if (keyframes.rule || pending.analyzed.detections || !pending.analyzed.is_readable) return;
    pending.ComputeFlow();
    pending.Detect(keyframes.detector);
  }

  void FlushDelayedFrame(bool is_shot_end) {
    if (!delayed) return;
    if (is_shot_end &&
        delayed->analyzed.record.travel - last_keyframe_travel >= options.keyframes.flow_spacing) {
      PromoteToKeyframe(*delayed);
    }
    Emit(*delayed);
    delayed.reset();
  }

  void Collect(PendingFrame pending) {
    if (!options.detect_at_shot_end) return Emit(pending);
    FlushDelayedFrame(pending.analyzed.is_shot_boundary);
    if (pending.analyzed.is_shot_boundary) PromoteToKeyframe(pending);
    delayed = std::move(pending);
  }

  void Emit(PendingFrame& pending) {
    if (pending.analyzed.detections) last_keyframe_travel = pending.analyzed.record.travel;
    if (monitor) monitor(pending);
    sink(pending.analyzed);
  }

  std::function<void(PendingFrame&)> monitor;
};

class FrameAnalyzer::Task final : public FrameTask {
 public:
  Task(State& state, Frame frame, bool is_readable)
      : state_(state), pending_{{.frame = frame, .is_readable = is_readable}, std::move(frame)} {
    if (state.options.crop_black_bars && !state.bars) state.bars.emplace(*pending_.uncropped.image);
  }

  void PrepareFrame() override {
    AnalyzedFrame& analyzed = pending_.analyzed;
    std::shared_ptr<const ImageSource>& image = analyzed.frame.image;
    if (analyzed.is_readable && state_.options.on_frame) state_.options.on_frame(analyzed.frame);
    if (state_.bars) {
      // The bars would take most of the flow's points, and hide the frame's real border.
      const cv::Rect content_area = state_.bars->GetContentArea(*image);
      analyzed.record.margin = content_area.tl();
      image = CropImage(image, content_area);
    }
    analyzed.record.time_s = analyzed.frame.time_s;
    analyzed.record.size = image->GetSize();
    pending_.pyramid = std::make_shared<LazyPyramid>(*image);
    thumbnail_ = KeyframeSelector::MakeThumbnail(pending_.pyramid->GetGray());
  }

  void LinkToPreviousFrame() override {
    const Keyframes& keyframes = state_.keyframes;
    FrameRecord& record = pending_.analyzed.record;
    const CameraTravel motion = state_.selector.AddFrame(thumbnail_);
    record.travel = motion.travel;
    record.offset = motion.offset;
    record.is_keyframe =
        pending_.analyzed.is_readable &&
        (keyframes.rule ? keyframes.rule(pending_.uncropped) : motion.needs_detection);
    if (record.is_keyframe && keyframes.prepare) keyframes.prepare(pending_.uncropped);
    const bool is_resized = std::exchange(state_.last_size, record.size) != record.size;
    needs_flow_ = motion.needs_flow || record.is_keyframe || is_resized;
    pending_.previous_pyramid = state_.last_pyramid;
    if (needs_flow_) state_.last_pyramid = pending_.pyramid;
  }

  void CompareWithPreviousFrame() override {
    if (needs_flow_) pending_.ComputeFlow();
    if (pending_.analyzed.record.is_keyframe) pending_.Detect(state_.keyframes.detector);
  }

  void CollectResults() override { state_.Collect(std::move(pending_)); }

 private:
  State& state_;
  PendingFrame pending_;
  cv::Mat thumbnail_;
  bool needs_flow_ = false;
};

FrameAnalyzer::FrameAnalyzer(Keyframes keyframes, FrameAnalyzerOptions options, FrameSink sink)
    : state_(std::make_unique<State>(std::move(keyframes), std::move(options), std::move(sink))) {}

FrameAnalyzer::~FrameAnalyzer() = default;

void FrameAnalyzer::AddFrame(Frame frame) {
  Task task(*state_, std::move(frame), /*is_readable=*/true);
  task.PrepareFrame();
  task.LinkToPreviousFrame();
  task.CompareWithPreviousFrame();
  task.CollectResults();
}

TrackingResult FrameAnalyzer::AnalyzeVideo(const Take& video, const Context& context) {
  TrackingResult result;
  ShotBoundaryLog shot_boundaries;
  CaptureQualityMonitor capture_quality;
  state_->monitor = [&](PendingFrame& pending) {
    const AnalyzedFrame& analyzed = pending.analyzed;
    result.frames.push_back(analyzed.record);
    shot_boundaries.Add(analyzed.frame, pending.transition);
    if (analyzed.pyramid) {
      capture_quality.AddFlow(analyzed.record.time_s, analyzed.flow, analyzed.record.size);
    }
    capture_quality.AddImage(
        analyzed.record.time_s,
        (analyzed.pyramid ? pending.pyramid : pending.previous_pyramid)->Get());
  };
  const auto make_task = [&](bool is_readable, Frame frame) {
    return std::make_unique<Task>(*state_, std::move(frame), is_readable);
  };
  result.pass = ProcessFrames(video, "Tracking", std::bind_front(make_task, true), context,
                              std::bind_front(make_task, false));
  state_->FlushDelayedFrame(/*is_shot_end=*/true);
  state_->monitor = nullptr;
  result.pass.capture_warnings = capture_quality.FormatWarnings();
  result.warnings = shot_boundaries.FormatWarnings();
  return result;
}

}  // namespace vinea
