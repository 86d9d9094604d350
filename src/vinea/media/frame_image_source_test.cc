#include "vinea/media/frame_image_source.h"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <gtest/gtest.h>

#include <opencv2/core.hpp>
#include <utility>

namespace vinea {
namespace {

// A PQ frame of random 10-bit samples.
std::shared_ptr<const ImageSource> MakeHdr10Image(bool with_mastering_display) {
  auto frame = ffmpeg::TakeOwnership(av_frame_alloc());
  frame->format = AV_PIX_FMT_YUV444P10;
  frame->width = frame->height = 64;
  frame->colorspace = AVCOL_SPC_BT2020_NCL;
  frame->color_primaries = AVCOL_PRI_BT2020;
  frame->color_trc = AVCOL_TRC_SMPTE2084;
  ffmpeg::CheckStatus(av_frame_get_buffer(frame.get(), 0), "av_frame_get_buffer");
  cv::RNG rng(1);
  for (const int plane : {0, 1, 2}) {
    cv::Mat samples(64, 64, CV_16U, frame->data[plane], frame->linesize[plane]);
    rng.fill(samples, cv::RNG::UNIFORM, 400, 600);
  }
  if (with_mastering_display) {
    *av_mastering_display_metadata_create_side_data(frame.get()) = {
        .display_primaries = {{{680, 1000}, {320, 1000}},
                              {{265, 1000}, {690, 1000}},
                              {{150, 1000}, {60, 1000}}},
        .white_point = {{3127, 10000}, {3290, 10000}},
        .min_luminance = {5, 1000},
        .max_luminance = {1000, 1},
        .has_primaries = 1,
        .has_luminance = 1};
  }
  return MakeFrameImageSource(std::move(frame), MakeScalerPool());
}

// A scaler that builds a color table from the metadata also changes the pixels, so equality shows
// that it builds none.
TEST(MakeFrameImageSource, IgnoresMasteringDisplayMetadata) {
  const auto expected = MakeHdr10Image(/*with_mastering_display=*/false);
  const auto actual = MakeHdr10Image(/*with_mastering_display=*/true);
  EXPECT_EQ(cv::norm(actual->GetGray({32, 32}), expected->GetGray({32, 32})), 0);
  EXPECT_EQ(cv::norm(actual->GetBgr({32, 32}), expected->GetBgr({32, 32})), 0);
}

// A 4:2:0 frame of smooth random samples. With 10 bits, they are four times those with 8.
std::shared_ptr<const ImageSource> MakePlanarImage(AVPixelFormat format) {
  auto frame = ffmpeg::TakeOwnership(av_frame_alloc());
  frame->format = format;
  frame->width = frame->height = 256;
  ffmpeg::CheckStatus(av_frame_get_buffer(frame.get(), 0), "av_frame_get_buffer");
  const bool has_10_bits = format == AV_PIX_FMT_YUV420P10;
  cv::RNG rng(1);
  for (const int plane : {0, 1, 2}) {
    const int side = plane == 0 ? 256 : 128;
    cv::Mat coarse(4, 4, CV_8U);
    rng.fill(coarse, cv::RNG::UNIFORM, 100, 160);
    cv::Mat samples(side, side, has_10_bits ? CV_16U : CV_8U, frame->data[plane],
                    frame->linesize[plane]);
    ResizeImage(coarse, samples.size()).convertTo(samples, samples.type(), has_10_bits ? 4 : 1);
  }
  return MakeFrameImageSource(std::move(frame), MakeScalerPool());
}

TEST(MakeFrameImageSource, ScalesTenBitPlanesLikeEightBitOnes) {
  const auto expected = MakePlanarImage(AV_PIX_FMT_YUV420P);
  const auto actual = MakePlanarImage(AV_PIX_FMT_YUV420P10);
  for (const cv::Size size : {cv::Size(256, 256), {101, 75}, {32, 32}}) {
    EXPECT_LE(cv::norm(actual->GetGray(size), expected->GetGray(size), cv::NORM_INF), 2);
    EXPECT_LT(cv::norm(actual->GetBgr(size), expected->GetBgr(size), cv::NORM_L1),
              2 * 3 * size.area());
  }
}

TEST(MakeFrameImageSource, GivesTheSamePixelsAfterOtherRequests) {
  const auto reused = MakePlanarImage(AV_PIX_FMT_YUV420P);
  for (const cv::Size size : {cv::Size(20, 20), {128, 128}, {64, 64}, {128, 128}, {20, 20}}) {
    cv::Mat actual = reused->GetGray(size);
    EXPECT_EQ(cv::norm(actual, MakePlanarImage(AV_PIX_FMT_YUV420P)->GetGray(size)), 0);
    // The caller owns the result.
    actual.setTo(0);
  }
}

}  // namespace
}  // namespace vinea
