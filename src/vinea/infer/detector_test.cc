#include "vinea/infer/detector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/infer/export.h"
#include "vinea/metrics/detection_metrics.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

// AP50 of the bundled model on frames of a rendered row, cropped to `region` and resized to `size`.
double ComputeAp50(cv::Rect region, cv::Size size) {
  const Detector detector(LoadModel(kDefaultModel), {.min_score = 0.01F}, {});
  const RenderedRow row({.seed = 5});
  Dataset ground_truth{{"grape"}};
  Dataset predictions{{"grape"}};
  for (int frame = 30; frame <= 120; frame += 15) {
    RenderedView rendered = row.Render(frame);
    cv::resize(rendered.bgr(region), rendered.bgr, size);
    AnnotatedImage image{.id = frame, .name = std::to_string(frame), .size = size};
    predictions.images.push_back(image);
    for (const Annotation& bunch : rendered.bunches) {
      const Box box = ClipBox(bunch.box - cv::Point2d(region.tl()), region.size());
      if (box.empty()) continue;
      image.annotations.push_back(
          {.box = ScaleBox(box, 1.0 * size.width / region.width, 1.0 * size.height / region.height),
           .crowd = bunch.crowd || box.area() < bunch.box.area() / 2});
    }
    ground_truth.images.push_back(image);
    for (const Detection& detection : detector.Detect(*MakeImageSource(rendered.bgr))) {
      predictions.images.back().annotations.push_back(
          {.box = detection.box, .score = detection.score});
    }
  }
  return ComputeDetectionMetrics(ground_truth, predictions).ap50;
}

TEST(Detector, DetectsRenderedBunches) {
  EXPECT_GT(ComputeAp50({0, 0, 960, 540}, {960, 540}), 0.8);
}

TEST(Detector, DetectsBunchesInLargeCloseUp) {
  EXPECT_GT(ComputeAp50({320, 100, 320, 340}, {1920, 2040}), 0.7);
}

TEST(Detector, DetectsNothingInBlankImagesOfAnyShape) {
  const Detector detector(LoadModel(kDefaultModel), {}, {});
  for (const cv::Size size : {cv::Size(1, 1), {640, 480}, {3, 2000}, {900, 2}, {64, 64}}) {
    for (const cv::Scalar& color : {cv::Scalar(40, 120, 60), cv::Scalar::all(0)}) {
      EXPECT_TRUE(detector.Detect(*MakeImageSource(cv::Mat(size, CV_8UC3, color))).empty());
    }
  }
}

TEST(Detector, GivesTheSameBoxesFromAnExportedFile) {
  const Model model = LoadModel(kDefaultModel);
  const ScopedTestDirectory directory;
  const std::filesystem::path file = directory / "fast.onnx";
  WriteFileAtomically(file, ExportOnnx(model, {.masks = true}, {}));
  const auto image = MakeImageSource(RenderedRow({.seed = 5}).Render(60).bgr);
  // Under the file's threshold, so its own suppression would lose boxes.
  const DetectorOptions options{.min_score = 0.1F};
  const auto expected = Detector(model, options, {}).Detect(*image);
  const auto actual = Detector(LoadModel(file), options, {}).Detect(*image);
  ASSERT_GT(expected.size(), 3);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_GT(ComputeIou(actual[i].box, expected[i].box), 0.999);
    EXPECT_NEAR(actual[i].score, expected[i].score, 1e-4);
  }
}

}  // namespace
}  // namespace vinea
