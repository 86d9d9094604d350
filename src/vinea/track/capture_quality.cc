#include "vinea/track/capture_quality.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <set>
#include <utility>

#include "vinea/flow/shot_boundaries.h"

namespace vinea {
namespace {

constexpr double kSampleIntervalS = 0.19;
constexpr double kMaxGapS = 1;
constexpr double kMinDurationS = 0.95;
constexpr size_t kMaxListedIntervalCount = 5;

// Past each of these, a real clip that was degraded on purpose lost a fifth of its count or more.
constexpr double kMaxSpeed = 1;
constexpr double kMaxBlurPx = 2;
constexpr double kMinBrightness = 0.15;
constexpr double kMinBunchSideFraction = 0.06;

// Across a sharp edge, neighbours differ as much as pixels further apart do. So the ratio of the
// two gives the width of edges, whatever their contrast.
double MeasureEdgeWidthPx(const cv::Mat& gray, cv::Point direction) {
  constexpr int kLongStepPx = 8;
  const cv::Rect region({}, gray.size() - cv::Size(kLongStepPx * direction));
  const auto compute_energy = [&](int step) {
    return cv::norm(gray(region), gray(region + step * direction), cv::NORM_L2SQR);
  };
  return compute_energy(kLongStepPx) / kLongStepPx / std::max(compute_energy(1), 1.0);
}

// Roughly the width of edges in the worse direction, in the pyramid's pixels.
double MeasureBlurPx(const Pyramid& pyramid) {
  const cv::Mat& gray = pyramid.levels.front();
  // A tiny video is enlarged for the flow, which is no fault of its focus.
  return std::max(MeasureEdgeWidthPx(gray, {1, 0}), MeasureEdgeWidthPx(gray, {0, 1})) *
         std::min(1.0, 1.0 * pyramid.frame_size.width / gray.cols);
}

// The shift of the nearer part of the scene, in frame widths or heights; nullopt if unknown.
std::optional<double> MeasureShift(const SparseFlow& flow, cv::Size2d frame_size) {
  // Between unrelated images, a few points pass the forward-backward check by chance.
  if (flow.ComputeCoherence() <= 0.02) return std::nullopt;
  std::vector<double> shifts;
  for (const PointMatch& match : flow.GetMatches()) {
    shifts.push_back(
        std::hypot(match.GetShift().x / frame_size.width, match.GetShift().y / frame_size.height));
  }
  // The slower half may be the rows behind.
  const auto upper_quartile = shifts.begin() + std::ssize(shifts) * 3 / 4;
  std::ranges::nth_element(shifts, upper_quartile);
  return *upper_quartile;
}

// A box shrinks as its bunch leaves the frame or is occluded, so the largest one gives its size.
double GetMaxArea(const Track& track) {
  double area = 0;
  for (const TrackBox& box : track.boxes) area = std::max(area, box.box.area());
  return area;
}

bool IsTooSmall(double area, cv::Size frame_size) {
  return std::sqrt(area / frame_size.area()) < kMinBunchSideFraction;
}

}  // namespace

void FaultIntervals::Add(double time_s, bool is_faulty) {
  if (!is_faulty) {
    ++good_sample_count_;
    return;
  }
  if (intervals_.empty() || time_s - intervals_.back().to_s > kMaxGapS) {
    intervals_.push_back({.from_s = time_s});
    good_sample_count_ = 0;
  }
  Interval& interval = intervals_.back();
  interval.to_s = time_s;
  ++interval.fault_count;
  interval.sample_count += 1 + std::exchange(good_sample_count_, 0);
}

std::optional<std::string> FaultIntervals::FormatIntervals() const {
  std::vector<std::string> listed;
  int unlisted_count = 0;
  for (const Interval& interval : intervals_) {
    // Each footstep blurs a frame or two, which is normal.
    if (interval.to_s - interval.from_s < kMinDurationS ||
        3 * interval.fault_count < 2 * interval.sample_count)
      continue;
    if (listed.size() < kMaxListedIntervalCount) {
      listed.push_back(fmt::format("{:.1f} s to {:.1f} s", interval.from_s, interval.to_s));
    } else {
      ++unlisted_count;
    }
  }
  if (listed.empty()) return std::nullopt;
  return fmt::format(
      "From {}{}", fmt::join(listed, ", from "),
      unlisted_count > 0 ? fmt::format(", and at {} later times,", unlisted_count) : "");
}

void CaptureQualityMonitor::AddFlow(double time_s, const SparseFlow& flow, cv::Size frame_size) {
  const double interval_s = time_s - std::exchange(last_flow_time_s_, time_s);
  if (const std::optional<double> shift = MeasureShift(flow, frame_size)) {
    travel_ += *shift;
    travel_duration_s_ += interval_s;
  }
}

void CaptureQualityMonitor::AddImage(double time_s, const Pyramid& pyramid) {
  if (time_s < next_sample_time_s_) return;
  next_sample_time_s_ = time_s + kSampleIntervalS;
  const bool dark = pyramid.brightness < kMinBrightness;
  dark_.Add(time_s, dark);
  blurred_.Add(time_s, !dark && !IsBlank(pyramid) && MeasureBlurPx(pyramid) > kMaxBlurPx);
  // The speed is the mean since the last sample. Where frames are repeated, a single interval holds
  // either no flow or that of several.
  if (travel_duration_s_ > 0) {
    const bool fast = travel_ / travel_duration_s_ > kMaxSpeed;
    fast_.Add(sample_time_s_, fast);
    fast_.Add(time_s, fast);
  }
  sample_time_s_ = time_s;
  travel_ = travel_duration_s_ = 0;
}

std::vector<std::string> CaptureQualityMonitor::FormatWarnings() const {
  std::vector<std::string> warnings;
  const auto warn = [&](const FaultIntervals& intervals, std::string_view fault,
                        std::string_view remedy) {
    if (const auto times = intervals.FormatIntervals()) {
      warnings.push_back(
          fmt::format("{} {}, so bunches may be missed. {}.", *times, fault, remedy));
    }
  };
  warn(fast_, "the camera moves too fast", "Walk more slowly, or further from the row");
  warn(blurred_, "the picture is blurred", "Wipe the lens, focus on the fruit and walk slowly");
  warn(dark_, "the picture is too dark", "Film in daylight, or light the fruit");
  return warnings;
}

std::optional<std::string> GetDistanceWarning(std::span<const Track> tracks,
                                              std::span<const FrameRecord> frames) {
  struct Sizes {
    int bunches = 0;
    double max_area = 0;
  };
  std::vector<Sizes> by_frame(frames.size());
  for (const Track& track : tracks) {
    const double area = GetMaxArea(track);
    for (const TrackBox& box : track.boxes) {
      Sizes& sizes = by_frame.at(box.frame - 1);
      sizes = {sizes.bunches + 1, std::max(sizes.max_area, area)};
    }
  }
  FaultIntervals far;
  for (size_t i = 0; i < frames.size(); ++i) {
    // One or two small bunches may simply be small.
    if (by_frame[i].bunches < 3) continue;
    far.Add(frames[i].time_s, IsTooSmall(by_frame[i].max_area, frames[i].size));
  }
  const std::optional<std::string> times = far.FormatIntervals();
  if (!times) return std::nullopt;
  return *times + " the fruit is too far away, so bunches may be missed. Film closer to the row.";
}

std::optional<std::string> GetSmallFruitWarning(std::span<const Track> tracks,
                                                std::span<const FrameRecord> frames) {
  const auto is_small = [&](const Track& track) {
    return IsTooSmall(GetMaxArea(track), frames[track.boxes.front().frame - 1].size);
  };
  if (!std::ranges::all_of(tracks, is_small)) return std::nullopt;
  return fmt::format("{}. Film closer to the row.",
                     tracks.empty()
                         ? "No bunch was counted. If the video shows fruit, it may be "
                           "too small or too far away to be found"
                         : "Every counted bunch is small in the frame, so unlisted_count may be "
                           "too small or too far away to be found");
}

std::optional<std::string> GetMissingPoseWarning(std::span<const TrackedBunch> bunches) {
  std::set<double> times_s;
  for (const TrackedBunch& bunch : bunches) {
    if (bunch.has_pose) continue;
    for (const TrackBox& box : bunch.track.boxes) times_s.insert(box.time_s);
  }
  FaultIntervals unposed_times;
  for (const double time_s : times_s) unposed_times.Add(time_s, true);
  return unposed_times.FormatIntervals().transform([](const std::string& times) {
    return times +
           " no camera poses could be estimated, so bunches of the rows behind may be counted. "
           "Walk sideways along the row, without standing still or panning.";
  });
}

}  // namespace vinea
