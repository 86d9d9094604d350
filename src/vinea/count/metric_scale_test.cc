#include "vinea/count/metric_scale.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "vinea/core/median.h"
#include "vinea/core/testing.h"
#include "vinea/count/demo.h"

namespace vinea {
namespace {

// A camera that moves by 0.1 units in each 0.1 s, for 10 s, past one bunch at x = 7.
class MetricScaleTest : public testing::Test {
 protected:
  MetricScaleTest() {
    for (int i = 0; i <= 100; ++i)
      tracked_.frames.push_back({.time_s = i / 10.0, .travel = i / 10.0});
    tracked_.counted = {{.map_size = {0.05, 0.1}}};
    tracked_.camera_path = {{{0, 0, 0}, {10, 0, 0}}};
    tracked_.camera_path_frames = {1, 101};
  }

  BunchMeasurements Measure() {
    AddMetricMeasurements(tracked_, result_);
    return result_.bunches[0].measurements;
  }

  TrackingResult tracked_;
  CountResult result_{
      .length_m = 20,
      .duration_s = 10.1,
      .bunches = {{.frame_number = 71, .measurements = {.position = cv::Point3d(7, 1, 0)}}}};
};

TEST_F(MetricScaleTest, ScalesTheStretchToItsLength) {
  result_.start_s = 4;
  result_.end_s = 8;
  result_.length_m = 8;
  const BunchMeasurements measured = Measure();
  EXPECT_NEAR(measured.along_m.value_or(0), 6, 1e-6);
  EXPECT_NEAR(measured.length_cm.value_or(0), 20, 1e-6);
  EXPECT_NEAR(measured.width_cm.value_or(0), 10, 1e-6);
}

TEST_F(MetricScaleTest, DoesNotAddAReturnToTheLength) {
  tracked_.camera_path = {{{0, 0, 0}, {10, 0, 0}, {2, 0, 0}}};
  tracked_.camera_path_frames = {1, 61, 101};
  EXPECT_NEAR(Measure().along_m.value_or(0), 14, 1e-6);
}

TEST_F(MetricScaleTest, BridgesAGapBetweenSubmapsByTravel) {
  tracked_.camera_path = {{{0, 0, 0}, {3, 0, 0}}, {{3, 0, 0}, {8, 0, 0}}};
  tracked_.camera_path_frames = {1, 31, 51, 101};
  result_.bunches[0].measurements.position = cv::Point3d(5, 1, 0);
  const BunchMeasurements measured = Measure();
  EXPECT_NEAR(measured.along_m.value_or(0), 14, 1e-6);
  EXPECT_NEAR(measured.length_cm.value_or(0), 20, 1e-6);
}

TEST_F(MetricScaleTest, MeasuresATiltedBunchAlongItsAxis) {
  // A rectangle of 14.1 cm by 7.1 cm, at 45 degrees in a box of 15 cm.
  tracked_.counted[0].map_size = {0.075, 0.075};
  result_.bunches[0].outline = {{{1 / 3.0F, 0}, {1, 2 / 3.0F}, {2 / 3.0F, 1}, {0, 1 / 3.0F}}};
  const BunchMeasurements measured = Measure();
  EXPECT_NEAR(measured.length_cm.value_or(0), 14.14, 0.01);
  EXPECT_NEAR(measured.width_cm.value_or(0), 7.07, 0.01);
}

TEST_F(MetricScaleTest, WarnsAndGivesNoSizeIfMostOfTheWalkHasNoPoses) {
  tracked_.camera_path_frames = {1, 41};
  EXPECT_FALSE(Measure().length_cm);
  EXPECT_THAT(result_.warnings, testing::ElementsAre(testing::HasSubstr("camera poses")));
}

// The largest distance between two of its pixels.
double ComputeDiameterPx(const Mask& mask) {
  std::vector<cv::Point> pixels;
  std::vector<cv::Point> hull;
  cv::findNonZero(DecodeMask(mask, ComputeMaskBounds(mask)), pixels);
  cv::convexHull(pixels, hull);
  double diameter_px = 0;
  for (const cv::Point& a : hull) {
    for (const cv::Point& b : hull) diameter_px = std::max(diameter_px, cv::norm(a - b) + 1);
  }
  return diameter_px;
}

// Counts rendered rows with no leaves before the fruit, by the default model. A bunch's true length
// is its rendered mask's diameter at its true depth.
void ExpectAccurateLengths(RowOptions options, int row_count) {
  const DetectionSource source = MakeModelSource(LoadModel(kDefaultModel), "", {}, {});
  std::vector<double> length_errors;
  std::vector<double> along_errors_m;
  options.bunches_per_m = 4;
  options.leaf_layers = 0;
  for (options.seed = 0; std::cmp_less(options.seed, row_count); ++options.seed) {
    const ScopedTestDirectory directory;
    WriteSyntheticRow(options, directory.GetPath(), {});
    const RenderedRow row(options);
    const CountResult result =
        CountVideo(directory / "video.mp4", source, {.length_m = row.GetLengthM()}, {});
    for (const BunchRecord& bunch : result.bunches) {
      const BunchMeasurements& measured = bunch.measurements;
      const std::vector<TrackBox>& boxes = result.tracks[bunch.id - 1].boxes;
      const TrackBox& box = boxes[boxes.size() / 2];
      const PinholeCamera camera = row.Camera(box.frame);
      for (const Annotation& truth : row.Render(box.frame).bunches) {
        if (ComputeIou(truth.box, box.box) < 0.5 || !truth.mask || !truth.track_id) continue;
        const cv::Point3f position_m = row.GetBunchPositionsM()[*truth.track_id - 1];
        const double length_cm =
            100 * ComputeDiameterPx(*truth.mask) * camera.Project(position_m).z / camera.focal_px;
        length_errors.push_back(std::abs(measured.length_cm.value_or(0) / length_cm - 1));
        along_errors_m.push_back(std::abs(measured.along_m.value_or(-1) - position_m.x));
      }
    }
  }
  ASSERT_GE(length_errors.size(), options.bunches * row_count * 2 / 3);
  fmt::println("{} bunches; median error of the length {:.1f}%, of the position {:.1f} cm",
               length_errors.size(), 100 * ComputeMedian(length_errors),
               100 * ComputeMedian(along_errors_m));
  EXPECT_LT(ComputeMedian(length_errors), 0.1);
  EXPECT_LT(ComputeMedian(along_errors_m), 0.1);
}

TEST(BunchLength, IsWithinATenthOnARenderedRow) {
  ExpectAccurateLengths({.bunches = 10, .size = {480, 270}, .frames_per_second = 10}, 1);
}

// For docs/benchmarks.md.
TEST(BunchLength, DISABLED_IsWithinATenthOnSixLongerRows) {
  ExpectAccurateLengths({.bunches = 24, .size = {640, 360}, .frames_per_second = 10}, 6);
}

}  // namespace
}  // namespace vinea
