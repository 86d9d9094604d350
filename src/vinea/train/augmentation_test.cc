#include "vinea/train/augmentation.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

// A white ellipse on black, with its box and mask.
TrainingJob MakeEllipseJob(const std::filesystem::path& path) {
  const Box box(500, 200, 120, 200);
  cv::Mat mask = cv::Mat::zeros(600, 900, CV_8U);
  cv::ellipse(mask, cv::RotatedRect(GetCenter(box) - cv::Point2d(0.5, 0.5), box.size(), 0), 255,
              cv::FILLED);
  cv::Mat bgr;
  cv::cvtColor(mask, bgr, cv::COLOR_GRAY2BGR);
  WriteFileAtomically(path, EncodeJpeg(bgr));
  const Annotation object{.box = box, .mask = EncodeMask(mask, {}, mask.size())};
  return {.start = {.architecture = "mobilenetv4-small"},
          .sets = {{{.images = {{.path = path, .annotations = {object}}}}}}};
}

TEST(MakeTrainingSample, BoxesMatchPixelsAfterAffineTransformAndCopyPaste) {
  const ScopedTestDirectory directory;
  const TrainingJob job = MakeEllipseJob(directory / "ellipse.jpg");
  ImageStore images(job, 140);
  int checked_count = 0;
  int pasted_count = 0;
  for (int index = 0; index < 100; ++index) {
    Rng rng(1, index);
    const TrainingSample sample = MakeTrainingSample(
        images, 320, 64, {.photometric_jitter = 0, .paste_probability = 0.5F}, rng);
    cv::Mat white;
    cv::inRange(sample.rgb, cv::Scalar::all(150), cv::Scalar::all(255), white);
    Box union_box;
    for (const Annotation& object : sample.objects) union_box |= object.box;
    if ((union_box & Box(1, 1, 318, 318)) != union_box || union_box.empty()) continue;
    EXPECT_GT(ComputeIou(union_box, cv::boundingRect(white)), 0.88) << index;
    ++checked_count;
    pasted_count += sample.objects.size() > 1 ? 1 : 0;
  }
  EXPECT_GT(checked_count, 20);
  EXPECT_GT(pasted_count, 0);
}

TEST(MakeTrainingSample, MasksMatchPixelsAndExcludeOccludedRegions) {
  const ScopedTestDirectory directory;
  const TrainingJob job = MakeEllipseJob(directory / "ellipse.jpg");
  ImageStore images(job, 140);
  for (int index = 0; index < 40; ++index) {
    Rng rng(1, index);
    const TrainingSample sample = MakeTrainingSample(
        images, 320, 90, {.photometric_jitter = 0, .shape_probability = 0.5F}, rng);
    cv::Mat white;
    cv::inRange(sample.rgb, cv::Scalar::all(150), cv::Scalar::all(255), white);
    const cv::Rect crop(30, 20, 280, 280);
    cv::Mat union_mask = cv::Mat::zeros(crop.size(), CV_8U);
    for (const Annotation& object : CropObjects(sample.objects, crop)) {
      if (!object.mask) continue;
      const cv::Mat pixels = DecodeMask(*object.mask, {{}, crop.size()});
      EXPECT_EQ(cv::countNonZero(union_mask & pixels), 0) << index;
      union_mask |= pixels;
      if (object.category == kNoClass || ComputeMaskArea(*object.mask) < 2000) continue;
      EXPECT_GT(cv::mean(white(crop), pixels)[0], 0.95 * 255) << index;
    }
    EXPECT_LE(cv::countNonZero(white(crop) & ~union_mask),
              0.05 * cv::countNonZero(union_mask) + 50);
  }
}

TEST(MakeMosaic, AnnotationsMatchPixels) {
  const ScopedTestDirectory directory;
  const TrainingJob job = MakeEllipseJob(directory / "ellipse.jpg");
  ImageStore images(job, 140);
  size_t object_count = 0;
  for (int index = 0; index < 20; ++index) {
    Rng rng(1, index);
    const TrainingSample sample =
        MakeMosaic(images, 320, 64, {.photometric_jitter = 0, .paste_probability = 0}, rng);
    for (const Annotation& object : sample.objects) {
      if (object.crowd) continue;
      ++object_count;
      EXPECT_GT(ComputeIou(object.box, ComputeMaskBounds(*object.mask)), 0.6) << index;
      EXPECT_GT(cv::mean(sample.rgb, DecodeMask(*object.mask, {0, 0, 320, 320}))[0], 230) << index;
    }
  }
  EXPECT_GT(object_count, 30);
}

TEST(MakeTrainingSample, DependsOnlyOnTheSeedAndIndex) {
  const ScopedTestDirectory directory;
  const TrainingJob job = MakeEllipseJob(directory / "ellipse.jpg");
  ImageStore images(job, 140);
  const auto make_sample = [&](uint64_t seed, uint64_t index) {
    Rng rng(seed, index);
    return MakeTrainingSample(images, 160, 64, {}, rng).rgb;
  };
  EXPECT_EQ(cv::norm(make_sample(1, 2), make_sample(1, 2)), 0);
  EXPECT_GT(cv::norm(make_sample(1, 2), make_sample(2, 1)), 0);
}

}  // namespace
}  // namespace vinea
