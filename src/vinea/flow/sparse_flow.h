#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <vector>

#include "vinea/media/video_reader.h"

namespace vinea {

// A frame's image pyramid, built once for both of its frame pairs. Its area is the same for every
// video, so that cost and tolerances do not depend on the resolution.
struct Pyramid {
  cv::Size frame_size;
  std::vector<cv::Mat> levels;
  // The fraction of the image with trackable texture; 0 with a covered lens.
  double textured_fraction = 0;
  // The mean gray level between any black bars, from 0 to 1.
  double brightness = 0;
};

// The gray image at the size of a pyramid's first level.
[[nodiscard]] cv::Mat MakeWorkingImage(const ImageSource& image_source);

// `gray` is from MakeWorkingImage().
[[nodiscard]] Pyramid BuildPyramid(const cv::Mat& gray, cv::Size frame_size);
[[nodiscard]] inline Pyramid BuildPyramid(const ImageSource& image_source) {
  return BuildPyramid(MakeWorkingImage(image_source), image_source.GetSize());
}

// One point of the scene in two frames, in full-size pixels.
struct PointMatch {
  cv::Point2f from;
  cv::Point2f to;

  [[nodiscard]] cv::Point2f GetShift() const { return to - from; }
};

// `matches` must not be empty.
[[nodiscard]] cv::Point2f ComputeMedianShift(const std::vector<PointMatch>& matches);

// Sparse optical flow between two frames: a grid over the first frame, with at most one tracked
// point in each cell. It takes about 18 kB, and can propagate any box.
class SparseFlow {
 public:
  // An empty flow.
  SparseFlow() = default;
  SparseFlow(cv::Size frame_size, const std::vector<PointMatch>& matches);

  // From the second frame to the first.
  [[nodiscard]] SparseFlow ComputeReverseFlow() const;

  // The match that starts in the same cell as `position`, if one was tracked.
  [[nodiscard]] std::optional<PointMatch> FindMatch(cv::Point2f position) const;
  [[nodiscard]] std::vector<PointMatch> GetMatchesInRegion(const cv::Rect2f& region) const;
  [[nodiscard]] std::vector<PointMatch> GetMatches() const;

  // The fraction of cells whose flow is similar to the adjacent cell's. For unrelated images, where
  // a few points pass the forward-backward check by chance, it is about 0.01.
  [[nodiscard]] double ComputeCoherence() const;

  // The side of a pyramid's pixel in full-size pixels: the unit of the flow's precision.
  [[nodiscard]] float GetWorkingPixelSize() const { return working_px_; }

 private:
  [[nodiscard]] cv::Point GetCell(cv::Point2f position) const;
  [[nodiscard]] std::optional<size_t> GetCellIndex(cv::Point cell) const;

  cv::Size frame_size_;
  float working_px_ = 1;
  cv::Size grid_;
  std::vector<std::optional<PointMatch>> cells_;
};

// Pyramidal Lucas-Kanade flow with a forward-backward check. If few points pass, it retries from
// the global shift. Frames of different sizes give an empty flow.
[[nodiscard]] SparseFlow ComputeSparseFlow(const Pyramid& from, const Pyramid& to);

// Refines `ends`, the initial estimates (within about ten pixels) of the destinations of `starts`.
// Both are in OpenCV's coordinates in the pyramids' first level.
void RefineFlow(const Pyramid& from, const Pyramid& to, const std::vector<cv::Point2f>& starts,
                std::vector<cv::Point2f>& ends);

}  // namespace vinea
