#include "vinea/infer/segmenter.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "vinea/core/error.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

double ComputeMaskIou(const Mask& a, const Mask& b) {
  return static_cast<double>(ComputeIntersectionArea(a, b)) /
         static_cast<double>(ComputeMaskArea(ComputeMaskUnion(a, b)));
}

TEST(Segmenter, OutperformsEllipseOnRenderedBunches) {
  const Segmenter segmenter(LoadModel(kDefaultModel), {}, {});
  double predicted_iou_sum = 0;
  double ellipse_iou_sum = 0;
  int count = 0;
  for (const int frame : {40, 80, 120}) {
    const RenderedView rendered = RenderedRow({.seed = 5}).Render(frame);
    for (const Annotation& bunch : rendered.bunches) {
      if (bunch.crowd) continue;
      cv::Mat ellipse_mask = cv::Mat::zeros(rendered.bgr.size(), CV_8U);
      cv::ellipse(ellipse_mask, cv::RotatedRect(GetCenter(bunch.box), bunch.box.size(), 0), 255,
                  cv::FILLED);
      predicted_iou_sum += ComputeMaskIou(segmenter.Segment(rendered.bgr, bunch.box), *bunch.mask);
      ellipse_iou_sum +=
          ComputeMaskIou(EncodeMask(ellipse_mask, {}, ellipse_mask.size()), *bunch.mask);
      ++count;
    }
  }
  ASSERT_GT(count, 10);
  EXPECT_GT(predicted_iou_sum / count, 0.8);
  EXPECT_GT(predicted_iou_sum / count, ellipse_iou_sum / count + 0.1);
}

TEST(Segmenter, RefinesShiftedBoxAndDownscoresBackground) {
  const Segmenter segmenter(LoadModel(kDefaultModel), {}, {});
  const RenderedView rendered = RenderedRow({.seed = 5}).Render(80);
  double input_iou_sum = 0;
  double refined_iou_sum = 0;
  double bunch_score_sum = 0;
  double leaf_score_sum = 0;
  for (const Annotation& bunch : rendered.bunches) {
    if (bunch.crowd) continue;
    const Box shifted_box = bunch.box + cv::Point2d(bunch.box.width, -bunch.box.height) * 0.07;
    Annotation object{.box = shifted_box, .score = 0.5};
    segmenter.RefineDetection(rendered.bgr, object);
    input_iou_sum += ComputeIou(shifted_box, bunch.box);
    refined_iou_sum += ComputeIou(ComputeMaskBounds(*object.mask), bunch.box);
    bunch_score_sum += *object.score;
    Annotation above{.box = Box({bunch.box.x, 0}, bunch.box.size()), .score = 0.5};
    segmenter.RefineDetection(rendered.bgr, above);
    leaf_score_sum += *above.score;
  }
  EXPECT_GT(refined_iou_sum, 1.1 * input_iou_sum);
  EXPECT_LT(leaf_score_sum, bunch_score_sum);
}

TEST(Segmenter, SegmentsUnknownObjectThatFillsBox) {
  cv::Mat bgr = RenderedRow({.seed = 5}).Render(1).bgr;
  cv::Mat occluded_mask = cv::Mat::zeros(bgr.size(), CV_8U);
  cv::circle(bgr, {400, 250}, 70, {30, 40, 200}, cv::FILLED);
  cv::circle(occluded_mask, {400, 250}, 70, 255, cv::FILLED);
  cv::circle(bgr, {470, 310}, 60, {40, 170, 230}, cv::FILLED);
  cv::circle(occluded_mask, {470, 310}, 60, 0, cv::FILLED);
  const Segmenter segmenter(LoadModel(kDefaultModel), {.test_time_augmentation = true}, {});
  EXPECT_GT(ComputeMaskIou(segmenter.Segment(bgr, cv::boundingRect(occluded_mask)),
                           EncodeMask(occluded_mask, {}, occluded_mask.size())),
            0.92);
}

TEST(Segmenter, ReturnsMaskInsideAnyBoxOverlappingImage) {
  const Segmenter segmenter(LoadModel(kDefaultModel), {.test_time_augmentation = true}, {});
  cv::RNG random(3);
  const auto sample_length = [&] { return std::exp(random.uniform(-2.0, 7.0)); };
  for (int trial = 0; trial < 60; ++trial) {
    const cv::Size size(cvCeil(sample_length()), cvCeil(sample_length()));
    cv::Mat bgr(size, CV_8UC3);
    random.fill(bgr, cv::RNG::UNIFORM, 0, 255);
    const Box box = MakeCenteredBox(
        {random.uniform(0.0, 1.0 * size.width), random.uniform(0.0, 1.0 * size.height)},
        {sample_length(), sample_length()});
    const Mask mask = segmenter.Segment(bgr, box);
    const Box bounds = ComputeMaskBounds(mask);
    EXPECT_EQ(mask.size, size);
    EXPECT_FALSE(bounds.empty()) << trial;
    EXPECT_TRUE(bounds.x > box.x - 1 && bounds.y > box.y - 1 && bounds.br().x < box.br().x + 1 &&
                bounds.br().y < box.br().y + 1)
        << trial;
  }
  EXPECT_EQ(ComputeMaskArea(segmenter.Segment(cv::Mat::zeros(9, 9, CV_8UC3), {2, 2, 0, 5})), 0);
}

TEST(Segmenter, RejectsModelWithoutMaskHead) {
  Model model = LoadModel(kDefaultModel);
  std::erase_if(model.weights,
                [](const auto& entry) { return entry.first.starts_with("neck.masks"); });
  EXPECT_THROW(Segmenter(model, {}, {}), InputError);
}

}  // namespace
}  // namespace vinea
