#include "vinea/media/file_image_source.h"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

TEST(OpenImage, DecodesLargeJpegAtReducedOrFullSize) {
  const ScopedTestDirectory directory;
  cv::Mat bgr(1403, 2001, CV_8UC3, cv::Scalar(30, 140, 60));
  cv::circle(bgr, {1500, 400}, 300, cv::Scalar(200, 20, 120), cv::FILLED);
  WriteFileAtomically(directory / "large.JPG", EncodeJpeg(bgr));
  const cv::Mat full_image = DecodeImageFile(directory / "large.JPG");

  const auto image_source = OpenImage(directory / "large.JPG");
  EXPECT_EQ(image_source->GetSize(), bgr.size());
  EXPECT_EQ(cv::norm(image_source->GetBgr(bgr.size()), full_image), 0);
  const cv::Size reduced_size(640, 448);
  EXPECT_LT(cv::norm(image_source->GetBgr(reduced_size), ResizeImage(full_image, reduced_size),
                     cv::NORM_L1) /
                reduced_size.area(),
            1);

  std::filesystem::rename(directory / "large.JPG", directory / "large.jfif");
  EXPECT_EQ(cv::norm(OpenImage(directory / "large.jfif")->GetBgr(reduced_size),
                     image_source->GetBgr(reduced_size)),
            0);
}

}  // namespace
}  // namespace vinea
