#include "vinea/flow/sparse_flow.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <opencv2/video/tracking.hpp>

#include "vinea/core/median.h"
#include "vinea/media/black_bars.h"

namespace vinea {
namespace {

// Lengths here are in working pixels. A larger image or a finer grid does not improve box
// propagation.
constexpr double kWorkingArea = 480 * 270;
constexpr int kCellSize = 12;
constexpr int kWindowSize = 8;
constexpr int kTopLevel = 4;
// Up to this level, each point is tracked individually.
constexpr int kFineLevel = 1;
constexpr int kIterations = 6;
// A point with a larger forward-backward error is on an occlusion edge.
constexpr double kMaxForwardBackwardError = 1;
// Coherence relative to the textured fraction. With less, the shift may exceed the search range.
constexpr double kMinCoherenceRatio = 0.3;
constexpr int kBrightnessWindow = 61;
// In gray levels between neighboring pixels. Less than this is noise or smooth shading.
constexpr double kMinContrast = 4;

cv::Size ComputeWorkingSize(cv::Size frame) {
  const double scale = std::sqrt(kWorkingArea / frame.width / frame.height);
  return {std::max(cvRound(frame.width * scale), 2 * kCellSize),
          std::max(cvRound(frame.height * scale), 2 * kCellSize)};
}

cv::Size ComputeGridSize(cv::Size frame) { return ComputeWorkingSize(frame) / kCellSize; }

double ComputeTexturedFraction(const cv::Mat& gray) {
  const cv::Size size = gray.size() - cv::Size(1, 1);
  cv::Mat contrast;
  cv::absdiff(gray({{0, 0}, size}), gray({{1, 1}, size}), contrast);
  cv::threshold(contrast, contrast, kMinContrast, 1, cv::THRESH_BINARY);
  return cv::mean(contrast)[0];
}

cv::TermCriteria MakeTerminationCriteria() {
  return {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, kIterations, 0.05};
}

// Uses pyramid levels `first` to `top`. The points are in the pixels of level `first`.
std::vector<uchar> TrackPoints(const Pyramid& from, const Pyramid& to, int first, int top,
                               const std::vector<cv::Point2f>& starts,
                               std::vector<cv::Point2f>& ends) {
  // Each level has its derivatives after it.
  const auto levels = [&](const Pyramid& pyramid) {
    return std::vector(pyramid.levels.begin() + 2L * first, pyramid.levels.end());
  };
  std::vector<uchar> status;
  cv::calcOpticalFlowPyrLK(levels(from), levels(to), starts, ends, status, cv::noArray(),
                           {kWindowSize, kWindowSize}, top - first, MakeTerminationCriteria(),
                           cv::OPTFLOW_USE_INITIAL_FLOW);
  return status;
}

// Coarse destinations of `starts`, searched around `initial_shift`. In the coarse levels a window
// covers many cells, so one point is tracked for every four.
std::vector<cv::Point2f> PredictPositions(const Pyramid& from, const Pyramid& to,
                                          std::vector<cv::Point2f> starts,
                                          cv::Point2f initial_shift) {
  constexpr float kSpacing = 2 * kCellSize;
  constexpr float kScale = 1 << (kFineLevel + 1);
  if (std::ssize(from.levels) <= 2L * (kFineLevel + 1)) return starts;
  const cv::Size2f size = from.levels.front().size();
  const cv::Size grid(cvCeil(size.width / kSpacing), cvCeil(size.height / kSpacing));
  std::vector<cv::Point2f> centers;
  for (int index = 0; index < grid.area(); ++index) {
    const cv::Point2f cell = cv::Point(index % grid.width, index / grid.width);
    centers.push_back((cell + cv::Point2f(0.5F, 0.5F)) * kSpacing / kScale);
  }
  std::vector<cv::Point2f> ends = centers;
  for (cv::Point2f& end : ends) end += initial_shift / kScale;
  TrackPoints(from, to, kFineLevel + 1, kTopLevel, centers, ends);
  for (cv::Point2f& point : starts) {
    const int index = std::clamp(cvFloor(point.y / kSpacing), 0, grid.height - 1) * grid.width +
                      std::clamp(cvFloor(point.x / kSpacing), 0, grid.width - 1);
    point += (ends[index] - centers[index]) * kScale;
  }
  return starts;
}

SparseFlow TrackGrid(const Pyramid& from, const Pyramid& to, cv::Point2f initial_shift) {
  const cv::Size2f frame = from.frame_size;
  const cv::Size2f working = ComputeWorkingSize(from.frame_size);
  const cv::Size grid = ComputeGridSize(from.frame_size);

  // OpenCV's points have their origin at the center of the first pixel, and boxes at its corner.
  const auto get_cell_center = [](int cell, int cells, float length) {
    return (static_cast<float>(cell) + 0.5F) * length / static_cast<float>(cells) - 0.5F;
  };
  const auto to_full_size = [&](cv::Point2f point) {
    return cv::Point2f((point.x + 0.5F) * frame.width / working.width,
                       (point.y + 0.5F) * frame.height / working.height);
  };
  std::vector<cv::Point2f> starts;
  starts.reserve(grid.area());
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      starts.emplace_back(get_cell_center(x, grid.width, working.width),
                          get_cell_center(y, grid.height, working.height));
    }
  }

  std::vector<cv::Point2f> ends = PredictPositions(from, to, starts, initial_shift);
  const std::vector<uchar> status = TrackPoints(from, to, 0, kFineLevel, starts, ends);
  std::vector<cv::Point2f> backward_ends = PredictPositions(to, from, ends, -initial_shift);
  const std::vector<uchar> backward_status =
      TrackPoints(to, from, 0, kFineLevel, ends, backward_ends);
  std::vector<PointMatch> matches;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (status[i] != 0 && backward_status[i] != 0 &&
        cv::norm(backward_ends[i] - starts[i]) < kMaxForwardBackwardError) {
      matches.push_back({to_full_size(starts[i]), to_full_size(ends[i])});
    }
  }
  return {from.frame_size, matches};
}

// The dominant shift of the image, of any magnitude, by phase correlation.
cv::Point2f EstimateGlobalShift(const Pyramid& from, const Pyramid& to) {
  const int level = std::min(kFineLevel + 1, static_cast<int>(from.levels.size()) / 2 - 1);
  const auto coarse = [&](const Pyramid& pyramid) {
    cv::Mat values;
    pyramid.levels[2L * level].convertTo(values, CV_32F, 1, -128);
    return values;
  };
  return cv::phaseCorrelate(coarse(from), coarse(to)) * (1 << level);
}

}  // namespace

cv::Mat MakeWorkingImage(const ImageSource& image_source) {
  return image_source.GetGray(ComputeWorkingSize(image_source.GetSize()));
}

Pyramid BuildPyramid(const cv::Mat& gray, cv::Size frame_size) {
  Pyramid pyramid{.frame_size = frame_size,
                  .textured_fraction = ComputeTexturedFraction(gray),
                  .brightness = cv::mean(gray(FindContentArea(gray)))[0] / 255};
  // Lucas-Kanade assumes brightness constancy, which a phone's auto-exposure violates.
  cv::Mat level;
  cv::blur(gray, level, {kBrightnessWindow, kBrightnessWindow});
  cv::addWeighted(gray, 1, level, -1, 128, level);
  cv::buildOpticalFlowPyramid(level, pyramid.levels, {kWindowSize, kWindowSize}, kTopLevel);
  return pyramid;
}

cv::Point2f ComputeMedianShift(const std::vector<PointMatch>& matches) {
  return {ComputeMedian(matches, [](const PointMatch& match) { return match.GetShift().x; }),
          ComputeMedian(matches, [](const PointMatch& match) { return match.GetShift().y; })};
}

SparseFlow::SparseFlow(cv::Size frame_size, const std::vector<PointMatch>& matches)
    : frame_size_(frame_size),
      working_px_(static_cast<float>(frame_size.width) /
                  static_cast<float>(ComputeWorkingSize(frame_size).width)),
      grid_(ComputeGridSize(frame_size)),
      cells_(grid_.area()) {
  for (const PointMatch& match : matches) {
    if (const auto index = GetCellIndex(GetCell(match.from))) cells_[*index] = match;
  }
}

SparseFlow SparseFlow::ComputeReverseFlow() const {
  if (cells_.empty()) return {};
  std::vector<PointMatch> matches = GetMatches();
  for (PointMatch& match : matches) std::swap(match.from, match.to);
  return {frame_size_, matches};
}

cv::Point SparseFlow::GetCell(cv::Point2f position) const {
  const auto to_cell_coordinate = [](double x, int cells, int length) {
    return cvFloor(std::clamp<double>(x * cells / std::max(length, 1), -1, cells));
  };
  return {to_cell_coordinate(position.x, grid_.width, frame_size_.width),
          to_cell_coordinate(position.y, grid_.height, frame_size_.height)};
}

std::optional<size_t> SparseFlow::GetCellIndex(cv::Point cell) const {
  if (!cell.inside({{}, grid_})) return std::nullopt;
  return cell.y * grid_.width + cell.x;
}

std::optional<PointMatch> SparseFlow::FindMatch(cv::Point2f position) const {
  const auto index = GetCellIndex(GetCell(position));
  return index ? cells_[*index] : std::nullopt;
}

std::vector<PointMatch> SparseFlow::GetMatchesInRegion(const cv::Rect2f& region) const {
  const cv::Rect cells =
      cv::Rect(GetCell(region.tl()), GetCell(region.br()) + cv::Point(1, 1)) & cv::Rect({}, grid_);
  std::vector<PointMatch> matches;
  matches.reserve(cells.area());
  for (int y = cells.y; y < cells.br().y; ++y) {
    for (int x = cells.x; x < cells.br().x; ++x) {
      const auto& match = cells_[y * grid_.width + x];
      if (match && region.contains(match->from)) matches.push_back(*match);
    }
  }
  return matches;
}

std::vector<PointMatch> SparseFlow::GetMatches() const {
  return GetMatchesInRegion({{}, cv::Size2f(frame_size_)});
}

double SparseFlow::ComputeCoherence() const {
  double coherent_count = 0;
  for (size_t i = 1; i < cells_.size(); ++i) {
    const auto& left = cells_[i - 1];
    const auto& right = cells_[i];
    if (left && right && cv::norm(left->GetShift() - right->GetShift()) < working_px_)
      ++coherent_count;
  }
  return cells_.empty() ? 0 : coherent_count / static_cast<double>(cells_.size());
}

SparseFlow ComputeSparseFlow(const Pyramid& from, const Pyramid& to) {
  if (from.frame_size != to.frame_size) return {};
  SparseFlow unshifted_flow = TrackGrid(from, to, {});
  if (unshifted_flow.ComputeCoherence() >=
      kMinCoherenceRatio * std::max(from.textured_fraction, to.textured_fraction))
    return unshifted_flow;
  SparseFlow shifted_flow = TrackGrid(from, to, EstimateGlobalShift(from, to));
  return shifted_flow.ComputeCoherence() > unshifted_flow.ComputeCoherence()
             ? std::move(shifted_flow)
             : std::move(unshifted_flow);
}

void RefineFlow(const Pyramid& from, const Pyramid& to, const std::vector<cv::Point2f>& starts,
                std::vector<cv::Point2f>& ends) {
  TrackPoints(from, to, 0, kFineLevel, starts, ends);
}

}  // namespace vinea
