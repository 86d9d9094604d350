#include "vinea/synth/row.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>
#include <opencv2/video/tracking.hpp>

#include "vinea/core/error.h"

namespace vinea {
namespace {

const cv::Size kSmallSize(320, 180);

cv::Mat DecodeBunchMask(const Annotation& bunch, cv::Size size) {
  return DecodeMask(bunch.mask.value_or(Mask{}), cv::Rect({}, size));
}

cv::Point2f ProjectBunch(const RenderedRow& row, int frame, const Annotation& bunch) {
  const cv::Point3f projected = row.Camera(frame).Project(
      row.GetBunchPositionsM().at(static_cast<size_t>(bunch.track_id.value_or(0) - 1)));
  return {projected.x, projected.y};
}

TEST(RenderedRow, IsDeterminedBySeed) {
  const auto render = [](uint64_t seed) {
    return RenderedRow({.seed = seed, .bunches = 6, .size = kSmallSize}).Render(3).bgr;
  };
  EXPECT_EQ(cv::norm(render(1), render(1)), 0);
  EXPECT_GT(cv::norm(render(1), render(2)), 0);
}

TEST(RenderedRow, BoxesMatchProjectedPositions) {
  const RenderedRow row({.seed = 3, .bunches = 12, .size = kSmallSize});
  ASSERT_EQ(row.GetBunchPositionsM().size(), 12);
  const RenderedView rendered = row.Render(25);
  ASSERT_GE(rendered.bunches.size(), 4);
  // No bunch extends further than 0.15 m from its center.
  const double max_offset_px = 0.15 * row.Camera(25).focal_px / Waypoint().distance_m;
  for (const Annotation& bunch : rendered.bunches) {
    EXPECT_LT(cv::norm(GetCenter(bunch.box) - cv::Point2d(ProjectBunch(row, 25, bunch))),
              max_offset_px);
  }
}

TEST(RenderedRow, OpticalFlowMatchesCameraPoses) {
  const RenderedRow row({.seed = 4, .bunches = 12, .size = {480, 270}, .frames_per_second = 30});
  const RenderedView rendered = row.Render(50);
  const cv::Mat next = row.Render(51).bgr;
  std::vector<double> errors_px;
  for (const Annotation& bunch : rendered.bunches) {
    if (bunch.crowd) continue;
    const std::vector<cv::Point2f> from = {ProjectBunch(row, 50, bunch)};
    std::vector<cv::Point2f> to;
    std::vector<uint8_t> status;
    cv::calcOpticalFlowPyrLK(rendered.bgr, next, from, to, status, cv::noArray());
    errors_px.push_back(cv::norm(to[0] - ProjectBunch(row, 51, bunch)));
  }
  ASSERT_GE(errors_px.size(), 4);
  std::ranges::sort(errors_px);
  EXPECT_LT(errors_px[errors_px.size() / 2], 0.5);
}

TEST(RenderedRow, PausesAndReturnsAlongItsPath) {
  const RenderedRow row({.bunches = 6,
                         .size = kSmallSize,
                         .frames_per_second = 10,
                         .path = {{0, 0}, {1, 1}, {2, 1}, {3, 0}},
                         .shake = 0});
  EXPECT_EQ(row.GetFrameCount(), 31);
  EXPECT_FLOAT_EQ(row.Camera(6).position_m.x, 0.5F);
  EXPECT_EQ(row.Camera(12).position_m, row.Camera(20).position_m);
  EXPECT_EQ(cv::norm(row.Render(6).bgr, row.Render(26).bgr), 0);
}

TEST(RenderedRow, AnnotatesBackgroundRowSeparately) {
  const RenderedView empty = RenderedRow({.seed = 2, .bunches = 0, .size = kSmallSize}).Render(1);
  EXPECT_TRUE(empty.bunches.empty());
  EXPECT_FALSE(empty.background_bunches.empty());
  EXPECT_TRUE(RenderedRow({.seed = 2, .size = kSmallSize, .background_row = false})
                  .Render(1)
                  .background_bunches.empty());
}

TEST(RenderedRow, RejectsOptionsOutOfRange) {
  EXPECT_THROW(RenderedRow({.bunches = -1}), InputError);
  EXPECT_THROW(RenderedRow({.speed_m_per_s = 0}), InputError);
  EXPECT_THROW(RenderedRow({.path = {{2, 0}, {1, 1}}}), InputError);
}

TEST(RenderRandomView, ReturnsDisjointMasksWithTightBoxes) {
  int labeled_count = 0;
  int crowd_count = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const cv::Size size = seed % 2 == 0 ? kSmallSize : cv::Size(181, 255);
    const RenderedView rendered = RenderRandomView(seed, size);
    ASSERT_EQ(rendered.bgr.size(), size);
    cv::Mat covered(size, CV_8U, cv::Scalar(0));
    for (const Annotation& bunch : rendered.bunches) {
      const cv::Mat mask = DecodeBunchMask(bunch, size);
      EXPECT_EQ(Box(cv::boundingRect(mask)), bunch.box) << seed;
      EXPECT_EQ(cv::countNonZero(mask & covered), 0) << seed;
      covered |= mask;
      ++(bunch.crowd ? crowd_count : labeled_count);
    }
  }
  EXPECT_GT(crowd_count, 0);
  EXPECT_GT(labeled_count, 60);
}

}  // namespace
}  // namespace vinea
