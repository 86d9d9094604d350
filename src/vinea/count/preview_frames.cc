#include "vinea/count/preview_frames.h"

#include <algorithm>
#include <set>
#include <utility>

#include "vinea/core/size.h"
#include "vinea/media/image_file.h"
#include "vinea/track/tracker.h"

namespace vinea {
namespace {

// With this camera travel between frames, every bunch lies wholly inside one.
constexpr double kMinTravel = 0.35;

std::string EncodePreview(const Frame& frame) {
  constexpr double kMaxSidePx = 800;
  constexpr int kQuality = 60;
  return EncodeJpeg(frame.image->GetBgr(LimitLongerSide(frame.image->GetSize(), kMaxSidePx)),
                    kQuality);
}

// Calls `visit` with each of `frames`, which are in order, and the track's box in it.
void VisitBoxes(const Track& track, std::span<PreviewFrame> frames, const auto& visit) {
  if (track.boxes.empty()) return;
  auto frame =
      std::ranges::lower_bound(frames, track.boxes.front().frame, {}, &PreviewFrame::number);
  for (; frame != frames.end() && frame->number <= track.boxes.back().frame; ++frame) {
    const auto box = std::ranges::lower_bound(track.boxes, frame->number, {}, &TrackBox::frame);
    if (box->frame != frame->number) continue;
    visit(*frame, ScaleBox(box->box, 1.0 / frame->size.width, 1.0 / frame->size.height));
  }
}

}  // namespace

Keyframes PreviewSampler::Attach(Keyframes keyframes) {
  keyframes.prepare = [this, prepare = std::move(keyframes.prepare)](const Frame& frame) {
    AddKeyframe(frame);
    if (prepare) prepare(frame);
  };
  keyframes.detector = [this, detector = std::move(keyframes.detector)](const Frame& frame) {
    EncodeIfSampled(frame);
    return detector(frame);
  };
  return keyframes;
}

void PreviewSampler::AddKeyframe(const Frame& frame) {
  const std::scoped_lock lock(mutex_);
  const int index = keyframe_count_++;
  if (index % stride_ != 0) return;
  samples_[frame.number] = {index, {frame.number, frame.time_s, frame.image->GetSize()}};
  if (samples_.size() < kMaxPreviewFrameCount) return;
  stride_ *= 2;
  std::erase_if(samples_,
                [&](const auto& entry) { return entry.second.keyframe_index % stride_ != 0; });
}

void PreviewSampler::EncodeIfSampled(const Frame& frame) {
  std::unique_lock lock(mutex_);
  if (!last_keyframe_ || frame.number > last_keyframe_->number) last_keyframe_ = frame;
  if (!samples_.contains(frame.number)) return;
  lock.unlock();
  std::string jpeg = EncodePreview(frame);
  lock.lock();
  if (const auto sample = samples_.find(frame.number); sample != samples_.end()) {
    sample->second.frame.jpeg = std::move(jpeg);
  }
}

std::vector<PreviewFrame> PreviewSampler::SelectFrames(const TrackingResult& tracked) {
  if (!last_keyframe_) return {};
  std::vector<PreviewFrame> frames;
  frames.reserve(samples_.size() + 1);
  for (auto& [number, sample] : samples_) frames.push_back(std::move(sample.frame));
  if (const Frame& last = *last_keyframe_; !samples_.contains(last.number)) {
    frames.push_back({last.number, last.time_s, last.image->GetSize(), EncodePreview(last)});
  }

  std::set<int> selected_numbers = {frames.front().number, frames.back().number};
  double previous_travel = 0;
  for (const PreviewFrame& frame : frames) {
    const double travel = tracked.frames.at(frame.number - 1).travel;
    if (travel - previous_travel < kMinTravel) continue;
    selected_numbers.insert(frame.number);
    previous_travel = travel;
  }
  // A short track may fall between two selected frames.
  for (const TrackedBunch& bunch : tracked.counted) {
    std::vector<int> numbers;
    VisitBoxes(bunch.track, frames,
               [&](const PreviewFrame& frame, const Box&) { numbers.push_back(frame.number); });
    const auto is_selected = [&](int number) { return selected_numbers.contains(number); };
    if (!numbers.empty() && std::ranges::none_of(numbers, is_selected)) {
      selected_numbers.insert(numbers[numbers.size() / 2]);
    }
  }
  std::erase_if(
      frames, [&](const PreviewFrame& frame) { return !selected_numbers.contains(frame.number); });

  for (const auto* bunches : {&tracked.counted, &tracked.background}) {
    for (const TrackedBunch& bunch : *bunches) {
      VisitBoxes(bunch.track, frames,
                 [](PreviewFrame& frame, const Box& box) { frame.boxes.push_back({0, box}); });
    }
  }
  return frames;
}

void LabelPreviewFrames(std::span<const Track> tracks, std::optional<double> start_s,
                        std::optional<double> end_s, std::vector<PreviewFrame>& frames) {
  for (const Track& track : tracks) {
    VisitBoxes(track, frames, [&](PreviewFrame& frame, const Box& box) {
      const auto match = std::ranges::find_if(
          frame.boxes,
          [&](const PreviewFrame::LabeledBox& other) { return other.id == 0 && other.box == box; });
      if (match != frame.boxes.end()) match->id = track.id;
    });
  }
  std::erase_if(frames, [&](const PreviewFrame& frame) {
    const bool is_outside = frame.time_s < start_s.value_or(0) || (end_s && frame.time_s > *end_s);
    return is_outside &&
           std::ranges::all_of(frame.boxes, [](const auto& box) { return box.id == 0; });
  });
}

}  // namespace vinea
