#include "vinea/media/image_source.h"

#include "vinea/media/testing.h"

namespace vinea {
namespace {

TEST(ResizeTest, DoesNotAliasFineStripes) {
  cv::Mat1b stripes = cv::Mat1b::zeros(240, 960);
  for (int column = 0; column < stripes.cols; column += 2) stripes.col(column) = 200;
  for (const int width : {480, 320, 191, 64}) {
    EXPECT_LE(cv::norm(ResizeImage(stripes, {width, 80}), cv::Mat1b(80, width, 100), cv::NORM_INF),
              1);
  }
}

TEST(ResizeTest, PreservesEdgePosition) {
  cv::Mat1b half = cv::Mat1b::zeros(8, 1001);
  half.colRange(300, 1001) = 255;
  for (const int width : {37, 250, 333, 700, 1500}) {
    const double dark_px = (1 - cv::mean(ResizeImage(half, {width, 8}))[0] / 255) * width;
    EXPECT_NEAR(dark_px, 300.0 * width / 1001, 0.3) << width;
  }
}

TEST(InMemoryImageSourceTest, ReturnsIndependentCopy) {
  const auto image_source = MakeImageSource(MakeTestPattern());
  image_source->GetBgr(image_source->GetSize()).setTo(0);
  EXPECT_TRUE(MatchesTestPattern(image_source->GetBgr(image_source->GetSize())));
}

}  // namespace
}  // namespace vinea
