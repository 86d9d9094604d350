#include "vinea/sfm/patch_template.h"

#include <gtest/gtest.h>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

cv::Mat MakeGrayTexture(uint64_t seed) {
  return MakeImageSource(MakeRandomTexture({64, 64}, seed))->GetGray({64, 64});
}

TEST(PatchTemplate, DoesNotDriftUnderRotationScalingAndDimming) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    const cv::Mat texture = MakeGrayTexture(seed);
    PatchTemplate patch = PatchTemplate::Extract(texture, {32, 32}).value_or(PatchTemplate());
    cv::Point2f result;
    cv::Point2f ground_truth;
    for (int step = 1; step <= 30; ++step) {
      cv::Mat1d warp = cv::getRotationMatrix2D({32, 32}, 0.5 * step, 1 + 0.01 * step);
      warp(0, 2) += 0.37 * step;
      ground_truth = cv::Point2d(32 + 0.37 * step, 32);
      cv::Mat warped_image;
      cv::warpAffine(texture * (1 - 0.01 * step), warped_image, warp, texture.size(),
                     cv::INTER_CUBIC);
      result = patch.Align(warped_image, ground_truth + cv::Point2f(0.7F, -0.5F))
                   .value_or(cv::Point2f());
    }
    EXPECT_LT(cv::norm(result - ground_truth), 0.15) << seed;
  }
}

TEST(PatchTemplate, FailsUnderOcclusionOrAtTheBorder) {
  const PatchTemplate patch =
      PatchTemplate::Extract(MakeGrayTexture(1), {32, 32}).value_or(PatchTemplate());
  EXPECT_TRUE(PatchTemplate(patch).Align(MakeGrayTexture(1), {32, 32}));
  EXPECT_FALSE(PatchTemplate(patch).Align(MakeGrayTexture(2), {32, 32}));
  EXPECT_FALSE(PatchTemplate(patch).Align(MakeGrayTexture(1), {62, 32}));
  EXPECT_FALSE(PatchTemplate::Extract(MakeGrayTexture(1), {2, 32}));
  EXPECT_FALSE(PatchTemplate::Extract(cv::Mat(64, 64, CV_8U, cv::Scalar(100)), {32, 32}));
}

}  // namespace
}  // namespace vinea
