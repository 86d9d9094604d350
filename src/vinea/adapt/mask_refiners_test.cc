#include "vinea/adapt/mask_refiners.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "vinea/core/pixel_rect.h"

namespace vinea {
namespace {

const cv::Size kSize(480, 360);
const cv::Point kCenter(240, 180);
const Box kBox(140, 80, 201, 201);

Mask MakeDiscMask(cv::Point center, int radius) {
  cv::Mat pixels = cv::Mat::zeros(kSize, CV_8U);
  cv::circle(pixels, center, radius, 255, cv::FILLED);
  return EncodeMask(pixels, {}, kSize);
}

// A purple disc that fills kBox, on green.
cv::Mat RenderScene() {
  cv::Mat bgr(kSize, CV_8UC3, cv::Scalar(50, 150, 70));
  cv::circle(bgr, kCenter, 100, {120, 40, 110}, cv::FILLED);
  cv::Mat noise(kSize, CV_8UC3);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 6);
  return bgr + noise;
}

Mask RefineMask(const Mask& mask, const Box& box, const RefineOptions& options) {
  Annotation object{.box = box, .mask = mask};
  MakeMaskRefiner(options)(RenderScene(), {&object, 1});
  return *object.mask;
}

double ComputeGroundTruthIou(const Mask& mask) {
  const Mask ground_truth = MakeDiscMask(kCenter, 100);
  return static_cast<double>(ComputeIntersectionArea(mask, ground_truth)) /
         static_cast<double>(ComputeMaskArea(ComputeMaskUnion(mask, ground_truth)));
}

TEST(RefineMasks, DilatesOnePassAtATimeUntilAnySideIsTouched) {
  const Mask start = MakeDiscMask(kCenter + cv::Point(31, 10), 20);
  cv::Mat pixels = DecodeMask(start, {{}, kSize});
  while (cv::boundingRect(pixels).br().x < kBox.br().x)
    cv::dilate(pixels, pixels, cv::getStructuringElement(cv::MORPH_ELLIPSE, {5, 5}));
  const Mask dilated = RefineMask(start, kBox, {.refiner = Refiner::kDilation});
  EXPECT_EQ(dilated, EncodeMask(pixels(kBox), kBox.tl(), kSize));
  EXPECT_EQ(RefineMask(dilated, kBox, {.refiner = Refiner::kDilation}), dilated);
}

TEST(RefineMasks, GuidedFilterMovesContourOnlyToNearbyEdge) {
  const Mask near = MakeDiscMask(kCenter + cv::Point(3, 0), 96);
  ASSERT_LT(ComputeGroundTruthIou(near), 0.93);
  EXPECT_GT(ComputeGroundTruthIou(RefineMask(near, kBox, {})), 0.98);
  const Mask far = MakeDiscMask(kCenter, 60);
  EXPECT_NEAR(ComputeGroundTruthIou(RefineMask(far, kBox, {})), ComputeGroundTruthIou(far), 0.02);
}

TEST(RefineMasks, GrabCutFindsAnEdgeWithinItsBandAndNoFurther) {
  const Mask near = MakeDiscMask(kCenter + cv::Point(5, 0), 97);
  ASSERT_LT(ComputeGroundTruthIou(near), 0.93);
  EXPECT_GT(ComputeGroundTruthIou(RefineMask(near, kBox, {.refiner = Refiner::kGrabCut})), 0.99);
  // Five passes extend the mask by ten pixels.
  const Mask far = RefineMask(MakeDiscMask(kCenter, 70), kBox, {.refiner = Refiner::kGrabCut});
  EXPECT_LE(ComputeMaskBounds(far).width, 2 * 80 + 1);
}

TEST(RefineMasks, SlicFillsSuperpixelsThatAreMostlyCoveredAndEmptiesTheOthers) {
  cv::Mat pixels = DecodeMask(MakeDiscMask(kCenter, 101), {{}, kSize});
  for (int x = 150; x < 330; x += 8) cv::line(pixels, {x, 0}, {x, kSize.height}, 0);
  cv::line(pixels, kBox.tl(), kCenter, 255);
  const Mask striped = EncodeMask(pixels, {}, kSize);
  ASSERT_LT(ComputeGroundTruthIou(striped), 0.88);
  const RefineOptions options{.refiner = Refiner::kSlic, .superpixels = 300, .compactness = 10};
  EXPECT_GT(ComputeGroundTruthIou(RefineMask(striped, kBox, options)), 0.97);
}

TEST(RefineMasks, OutputIsNonEmptyAndInsideBoxForRandomInputs) {
  cv::RNG rng(7);
  for (int trial = 0; trial < 90; ++trial) {
    const cv::Size size(rng.uniform(1, 120), rng.uniform(1, 120));
    cv::Mat bgr(size, CV_8UC3);
    rng.fill(bgr, cv::RNG::UNIFORM, 0, trial % 3 == 0 ? 255 : 1);
    const double max_side_px = trial % 5 == 0 ? 3 : 200;
    const Box box =
        MakeCenteredBox({rng.uniform(0.0, 1.0 * size.width), rng.uniform(0.0, 1.0 * size.height)},
                        {rng.uniform(0.1, max_side_px), rng.uniform(0.1, max_side_px)});
    const cv::Rect inside = ComputePixelRect(box, size);
    ASSERT_FALSE(inside.empty());
    cv::Mat pixels(inside.size(), CV_8U);
    rng.fill(pixels, cv::RNG::UNIFORM, trial % 7 == 0 ? 1 : 0, trial % 11 == 0 ? 1 : 2);
    Annotation object{.box = box, .mask = EncodeMask(pixels, inside.tl(), size)};
    MakeMaskRefiner({.refiner = static_cast<Refiner>(1 + trial % 4)})(bgr, {&object, 1});
    const cv::Rect bounds = ComputeMaskBounds(*object.mask);
    EXPECT_EQ(bounds.empty(), cv::countNonZero(pixels) == 0) << trial;
    EXPECT_EQ(bounds & inside, bounds) << trial;
  }
}

}  // namespace
}  // namespace vinea
