#include "vinea/flow/keyframe_selector.h"

#include <algorithm>
#include <functional>
#include <opencv2/imgproc.hpp>
#include <opencv2/video/tracking.hpp>

#include "vinea/core/median.h"

namespace vinea {
namespace {

using Displacements = std::vector<cv::Point2d>;

constexpr int kDownscaleFactor = 4;
constexpr int kGridSide = 6;
constexpr size_t kPointCount = size_t{kGridSide} * kGridSide;
constexpr int kWindowPx = 16;
constexpr int kMaxLevel = 2;
// OpenCV's unit. Sensor noise on a flat area is below it.
constexpr double kMinEigenvalue = 1e-3;

double GetLength(const cv::Point2d& displacement) { return cv::norm(displacement); }

// The faster half of the points are the nearer half of the scene.
Displacements SelectFasterHalf(Displacements displacements) {
  std::ranges::sort(displacements, std::greater(), GetLength);
  displacements.resize((displacements.size() + 1) / 2);
  return displacements;
}

double ComputeTravel(const Displacements& displacements) {
  return ComputeMedian(SelectFasterHalf(displacements), GetLength);
}

cv::Point2d ComputeMedianDisplacement(const Displacements& displacements) {
  return {ComputeMedian(displacements, &cv::Point2d::x),
          ComputeMedian(displacements, &cv::Point2d::y)};
}

struct GridFlow {
  // One for each grid point, in frame widths and heights.
  Displacements displacements = Displacements(kPointCount);
  // False at a cut, and where `from` has no texture.
  bool is_reliable = false;
};

GridFlow ComputeGridFlow(const cv::Mat& from, const cv::Mat& to) {
  if (from.size() != to.size()) return {};
  const cv::Size2d size = from.size();
  std::vector<cv::Point2f> starts;
  for (int row = 0; row < kGridSide; ++row) {
    for (int column = 0; column < kGridSide; ++column) {
      starts.emplace_back((column + 1) * (size.width - 1) / (kGridSide + 1),
                          (row + 1) * (size.height - 1) / (kGridSide + 1));
    }
  }
  std::vector<cv::Point2f> ends;
  std::vector<uchar> statuses;
  std::vector<float> errors;
  cv::calcOpticalFlowPyrLK(from, to, starts, ends, statuses, errors, {kWindowPx, kWindowPx},
                           kMaxLevel, {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 8, 0.03}, 0,
                           kMinEigenvalue);
  GridFlow flow;
  Displacements valid_displacements;
  std::vector<float> valid_errors;
  for (size_t i = 0; i < kPointCount; ++i) {
    if (statuses[i] == 0) continue;
    flow.displacements[i] = {(ends[i].x - starts[i].x) / size.width,
                             (ends[i].y - starts[i].y) / size.height};
    valid_displacements.push_back(flow.displacements[i]);
    valid_errors.push_back(errors[i]);
  }
  if (valid_displacements.empty()) return {};
  const cv::Point2d median = ComputeMedianDisplacement(valid_displacements);
  for (size_t i = 0; i < kPointCount; ++i) {
    if (statuses[i] == 0) flow.displacements[i] = median;
  }
  // Between unrelated images, the mean absolute residual is about the contrast.
  const double contrast =
      cv::norm(from, cv::Mat(from.size(), CV_8U, cv::Scalar(128)), cv::NORM_L1) / size.area();
  flow.is_reliable = ComputeMedian(valid_errors) < 0.7 * contrast;
  return flow;
}

}  // namespace

cv::Mat KeyframeSelector::MakeThumbnail(const cv::Mat& gray) {
  cv::Mat thumbnail = ResizeImage(gray, gray.size() / kDownscaleFactor);
  // Removes changes of exposure.
  cv::Mat local_mean;
  cv::blur(thumbnail, local_mean, {2 * kWindowPx + 1, 2 * kWindowPx + 1});
  cv::addWeighted(thumbnail, 1, local_mean, -1, 128, thumbnail);
  return thumbnail;
}

CameraTravel KeyframeSelector::AddFrame(const cv::Mat& thumbnail) {
  const bool is_first = reference_.empty();
  displacements_.resize(kPointCount);
  const GridFlow flow = ComputeGridFlow(reference_, thumbnail);
  Displacements since_keyframe(kPointCount);
  std::ranges::transform(displacements_, flow.displacements, since_keyframe.begin(), std::plus());
  const double travel_since_keyframe = ComputeTravel(since_keyframe);
  travel_ = std::max(travel_, keyframe_travel_ + travel_since_keyframe);

  CameraTravel motion{
      .travel = travel_,
      .offset = reference_offset_ + ComputeMedianDisplacement(SelectFasterHalf(flow.displacements)),
      .needs_detection = is_first || travel_since_keyframe >= options_.detection_spacing};
  motion.needs_flow = motion.needs_detection || !flow.is_reliable ||
                      ComputeTravel(flow.displacements) >= options_.flow_spacing;
  if (motion.needs_flow) {
    reference_ = thumbnail;
    reference_offset_ = motion.offset;
    displacements_ = since_keyframe;
  }
  if (motion.needs_detection) {
    displacements_.clear();
    keyframe_travel_ = travel_;
  }
  return motion;
}

}  // namespace vinea
