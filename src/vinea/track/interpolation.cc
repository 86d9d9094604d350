#include "vinea/track/interpolation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "vinea/track/box_overlap.h"

namespace vinea {
namespace {

// For each state, whether the bunch is visible: the nearest view is a hit, or it is tracked by its
// own points between two hits that are close.
std::vector<bool> EstimateVisibility(const Cluster& cluster, const FlowFrames& frames,
                                     const TrackerOptions& options) {
  std::vector<int> views;
  std::vector<int> hits;
  for (const Cluster::State& entry : cluster.states) {
    if (IsView(entry, frames, options)) views.push_back(entry.index);
    if (entry.state->is_detected) hits.push_back(entry.index);
  }
  const auto get_distance = [](const std::vector<int>& indices, int index) {
    const auto next = std::ranges::lower_bound(indices, index);
    return std::min(std::abs((next == indices.end() ? next[-1] : *next) - index),
                    std::abs((next == indices.begin() ? *next : next[-1]) - index));
  };
  std::vector<bool> visibility;
  for (const auto& [index, state] : cluster.states) {
    const auto next_hit = std::ranges::lower_bound(hits, index);
    const bool is_in_short_gap =
        next_hit != hits.begin() && next_hit != hits.end() &&
        frames.GetTravelBetween(next_hit[-1], *next_hit) <= options.max_interpolation_travel;
    visibility.push_back(get_distance(hits, index) == get_distance(views, index) ||
                         (is_in_short_gap && state->is_visible));
  }
  return visibility;
}

cv::Point2d GetShiftPx(const FrameRecord& from, const FrameRecord& to) {
  return {(to.offset.x - from.offset.x) * from.size.width,
          (to.offset.y - from.offset.y) * from.size.height};
}

}  // namespace

std::vector<TrackBox> InterpolateBoxes(const Cluster& cluster, const FlowFrames& frames,
                                       std::span<const FrameRecord> records,
                                       const TrackerOptions& options) {
  const std::vector<bool> visibility = EstimateVisibility(cluster, frames, options);
  std::vector<TrackBox> boxes;
  for (size_t i = 0; i < cluster.states.size(); ++i) {
    const auto& [index, state] = cluster.states[i];
    const int first_number = frames[index].number;
    const int end_number = index + 1 < frames.GetEndIndex() ? frames[index + 1].number
                                                            : static_cast<int>(records.size()) + 1;
    const bool has_next = i + 1 < cluster.states.size() && cluster.states[i + 1].index == index + 1;
    const FrameRecord& first = records[first_number - 1];
    const Box from = state->smoothed_box;
    const Box to = has_next ? Box(cluster.states[i + 1].state->smoothed_box) : from;
    const cv::Point2d total_shift =
        has_next ? GetShiftPx(first, records[end_number - 1]) : cv::Point2d();
    for (int number = first_number; number < end_number; ++number) {
      const FrameRecord& record = records[number - 1];
      // The camera's shift along its total is the interpolation weight, and the rest is shake.
      const cv::Point2d shift = GetShiftPx(first, record);
      const double weight = std::clamp(
          shift.dot(total_shift) / std::max(total_shift.dot(total_shift), 1.0), 0.0, 1.0);
      if (!visibility[weight > 0.5 ? i + 1 : i]) continue;
      Box box = Box(from.tl() * (1 - weight) + to.tl() * weight,
                    from.br() * (1 - weight) + to.br() * weight) +
                (shift - weight * total_shift);
      const bool is_detected = state->is_detected && number == first_number;
      const bool is_in_frame =
          ComputeFractionInFrame(box, record.size) >= options.min_output_fraction;
      if (!is_in_frame && !is_detected) continue;
      if (is_detected && (options.has_exact_boxes || !is_in_frame)) box = state->box;
      boxes.push_back({number, record.time_s,
                       ClipBox(box, record.size) + cv::Point2d(record.margin),
                       is_detected ? state->score : 0});
    }
  }
  boxes.shrink_to_fit();
  return boxes;
}

double ComputeCrossingTimeS(const Track& track, std::span<const FrameRecord> records) {
  // The frames within the travel of one crossing, before and after its first box.
  const double first_travel = records[track.boxes.front().frame - 1].travel;
  const auto begin = std::ranges::lower_bound(records, first_travel - 1, {}, &FrameRecord::travel);
  const auto end = std::ranges::upper_bound(records, first_travel + 1, {}, &FrameRecord::travel);
  const auto get_range = [&](double cv::Point2d::* axis) {
    const auto [min, max] = std::ranges::minmax(
        std::span(begin, end), {}, [&](const auto& record) { return record.offset.*axis; });
    return max.offset.*axis - min.offset.*axis;
  };
  const auto axis =
      get_range(&cv::Point2d::x) >= get_range(&cv::Point2d::y) ? &cv::Point2d::x : &cv::Point2d::y;
  const auto get_center_offset = [&](const TrackBox& box) {
    const FrameRecord& record = records[box.frame - 1];
    return (GetCenter(box.box) - cv::Point2d(record.margin)).*axis /
               cv::Point2d(record.size.width, record.size.height).*axis -
           0.5;
  };
  const auto first_pass_end = std::ranges::upper_bound(
      track.boxes, static_cast<int>(end - records.begin()), {}, &TrackBox::frame);
  const TrackBox& nearest = *std::ranges::min_element(
      track.boxes.begin(), first_pass_end, {},
      [&](const TrackBox& box) { return std::abs(get_center_offset(box)); });

  const double crossing_offset =
      records[nearest.frame - 1].offset.*axis - get_center_offset(nearest);
  const auto get_residual = [&](const FrameRecord& one) {
    return one.offset.*axis - crossing_offset;
  };
  const auto crossing = std::ranges::adjacent_find(begin, end, [&](const auto& a, const auto& b) {
    return (get_residual(a) < 0) != (get_residual(b) < 0);
  });
  if (crossing != end) {
    const double weight =
        get_residual(crossing[0]) / (get_residual(crossing[0]) - get_residual(crossing[1]));
    return std::lerp(crossing[0].time_s, crossing[1].time_s, weight);
  }
  const bool is_before = std::abs(get_residual(*begin)) < std::abs(get_residual(end[-1]));
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_before && begin == records.begin()) return -kInfinity;
  return !is_before && end == records.end() ? kInfinity : nearest.time_s;
}

}  // namespace vinea
