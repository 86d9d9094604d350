#include "vinea/sfm/segments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

// Motion is classified over this duration on each side of a frame, which averages out hand shake.
constexpr double kHalfWindowS = 0.4;
// In near points' depths a second: 7 cm a second at arm's length from a row.
constexpr double kMinTranslationSpeed = 0.06;
// In radians, or about as many frame widths, a second.
constexpr double kMinRotationSpeed = 0.08;
// A shorter pause or rotation is merged into the preceding segment.
constexpr double kMinSegmentS = 0.5;
// Fewer matches with the previous frame indicate a shot boundary.
constexpr size_t kMinMatches = 8;

std::optional<int> GetSubmapIndex(const std::optional<PosedFrame>& posed_frame) {
  return posed_frame ? std::optional(posed_frame->submap_index) : std::nullopt;
}

CameraMotion ClassifyCameraMotion(std::span<const FrameMotion> frame_motions,
                                  const std::optional<PosedFrame>& first,
                                  const std::optional<PosedFrame>& last) {
  const double duration_s = frame_motions.back().time_s - frame_motions.front().time_s;
  if (first && last &&
      cv::norm(last->pose.center - first->pose.center) >=
          kMinTranslationSpeed * duration_s * (first->near_depth + last->near_depth) / 2) {
    return CameraMotion::kTranslating;
  }
  cv::Point2f shift;
  for (const FrameMotion& frame_motion : frame_motions.subspan(1)) shift += frame_motion.shift;
  return cv::norm(shift) > kMinRotationSpeed * duration_s ? CameraMotion::kRotating
                                                          : CameraMotion::kStationary;
}

void AppendSegment(const Segment& next, std::vector<Segment>& segments) {
  if (segments.empty() || segments.back().camera_motion != next.camera_motion ||
      segments.back().submap_index != next.submap_index) {
    segments.push_back(next);
  }
  segments.back().last_frame = next.last_frame;
  segments.back().to_s = next.to_s;
}

// Frames [begin, end) must be in one submap or none, with no shot boundary between them.
std::vector<Segment> SegmentFrameRange(std::span<const FrameMotion> frame_motions,
                                       std::span<const std::optional<PosedFrame>> posed_frames,
                                       size_t begin, size_t end) {
  std::vector<Segment> runs;
  for (size_t i = begin, from = begin, to = begin; i < end; ++i) {
    const double time_s = frame_motions[i].time_s;
    while (from + 1 < i && frame_motions[from].time_s < time_s - kHalfWindowS) ++from;
    while (to + 1 < end && (to <= i || frame_motions[to + 1].time_s <= time_s + kHalfWindowS)) ++to;
    const CameraMotion camera_motion = ClassifyCameraMotion(
        frame_motions.subspan(from, to - from + 1), posed_frames[from], posed_frames[to]);
    const int frame = static_cast<int>(i) + 1;
    AppendSegment({camera_motion, frame, frame, time_s, time_s, GetSubmapIndex(posed_frames[i])},
                  runs);
  }

  const auto duration_s = [](const Segment& run) { return run.to_s - run.from_s; };
  const auto first_long_run = std::ranges::find_if(
      runs, [&](const Segment& run) { return duration_s(run) >= kMinSegmentS; });
  // A short interval without poses between two shot boundaries is part of the discontinuity.
  CameraMotion camera_motion = first_long_run != runs.end() ? first_long_run->camera_motion
                               : posed_frames[begin] || end - begin == frame_motions.size()
                                   ? runs.front().camera_motion
                                   : CameraMotion::kDiscontinuous;
  std::vector<Segment> segments;
  for (Segment run : runs) {
    if (duration_s(run) >= kMinSegmentS) camera_motion = run.camera_motion;
    run.camera_motion = camera_motion;
    AppendSegment(run, segments);
  }
  return segments;
}

std::string DescribeSegment(const Segment& segment) {
  const char* motion_text =
      segment.camera_motion == CameraMotion::kStationary      ? "the camera stands still"
      : segment.camera_motion == CameraMotion::kDiscontinuous ? "the view breaks"
      : segment.submap_index                                  ? "the camera only turns"
                             : "the camera only turns, or the scene shows no depth";
  return fmt::format("From {:.1f} s to {:.1f} s (frames {} to {}) {}. {}", segment.from_s,
                     segment.to_s, segment.first_frame, segment.last_frame, motion_text,
                     segment.submap_index
                         ? "Known points stay in view, and give these frames their poses."
                         : "These frames have no poses.");
}

}  // namespace

FrameMotion SummarizeFrameMotion(double time_s, cv::Size size,
                                 const std::vector<PointMatch>& matches, bool is_shot_boundary) {
  if (is_shot_boundary || matches.size() < kMinMatches)
    return {.time_s = time_s, .is_shot_boundary = true};
  return {time_s, ComputeMedianShift(matches) / std::max(size.width, size.height)};
}

std::vector<Segment> FindSegments(std::span<const FrameMotion> frame_motions,
                                  std::span<const std::optional<PosedFrame>> posed_frames) {
  std::vector<Segment> segments;
  for (size_t begin = 0, end = 1; begin < frame_motions.size(); begin = end++) {
    while (end < frame_motions.size() && !frame_motions[end].is_shot_boundary &&
           GetSubmapIndex(posed_frames[end]) == GetSubmapIndex(posed_frames[begin])) {
      ++end;
    }
    for (const Segment& segment : SegmentFrameRange(frame_motions, posed_frames, begin, end)) {
      AppendSegment(segment, segments);
    }
  }
  return segments;
}

std::vector<std::string> DescribeSegments(const std::vector<Segment>& segments) {
  std::vector<std::string> messages;
  std::optional<int> submap_index;
  for (const Segment& segment : segments) {
    if (submap_index && segment.submap_index && segment.submap_index != submap_index) {
      messages.push_back(fmt::format(
          "At {:.1f} s (frame {}) no known point is in view, so the poses start anew, in "
          "coordinates of their own.",
          segment.from_s, segment.first_frame));
    }
    if (segment.submap_index) submap_index = segment.submap_index;
    if (segment.camera_motion != CameraMotion::kTranslating)
      messages.push_back(DescribeSegment(segment));
  }
  return messages;
}

}  // namespace vinea
