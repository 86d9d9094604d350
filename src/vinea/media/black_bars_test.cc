#include "vinea/media/black_bars.h"

#include "vinea/media/testing.h"

namespace vinea {
namespace {

std::shared_ptr<const ImageSource> MakeLetterboxedImage(int top, int bottom, int left, int right) {
  cv::Mat letterboxed;
  cv::copyMakeBorder(MakeTestPattern({320, 180}), letterboxed, top, bottom, left, right,
                     cv::BORDER_CONSTANT, cv::Scalar::all(16));
  return MakeImageSource(letterboxed);
}

cv::Point DetectMargin(const std::shared_ptr<const ImageSource>& image_source) {
  return BlackBars(*image_source).GetContentArea(*image_source).tl();
}

TEST(BlackBars, AreDetectedOnEitherAxisAndCropped) {
  for (const cv::Point margin : {cv::Point(0, 195), cv::Point(90, 0), cv::Point(41, 33)}) {
    const auto letterboxed = MakeLetterboxedImage(margin.y, margin.y, margin.x, margin.x);
    EXPECT_EQ(DetectMargin(letterboxed), margin);
    const auto cropped = CropImage(letterboxed, {margin, cv::Size(320, 180)});
    EXPECT_TRUE(MatchesTestPattern(cropped->GetBgr(cropped->GetSize()), {320, 180}, 0));
    EXPECT_TRUE(MatchesTestPattern(cropped->GetBgr({100, 56}), {100, 56}, 0));
    EXPECT_EQ(cropped->GetGray({100, 56}).size(), cv::Size(100, 56));
  }
}

TEST(BlackBars, MayBeUnequalAndContainAStatusBar) {
  cv::Mat bgr = MakeLetterboxedImage(200, 420, 0, 0)->GetBgr({320, 800});
  bgr(cv::Rect(10, 5, 100, 12)) = cv::Scalar::all(255);
  const auto screen = MakeImageSource(bgr);
  const cv::Rect area = BlackBars(*screen).GetContentArea(*screen);
  EXPECT_EQ(area, cv::Rect(0, 200, 320, 180));
  EXPECT_TRUE(MatchesTestPattern(CropImage(screen, area)->GetBgr({100, 56}), {100, 56}, 0));
}

TEST(BlackBars, AreNotDetectedInDarkImages) {
  EXPECT_EQ(DetectMargin(MakeLetterboxedImage(0, 0, 0, 0)), cv::Point());
  EXPECT_EQ(DetectMargin(MakeLetterboxedImage(90, 0, 0, 0)), cv::Point());
  cv::Mat night = cv::Mat::zeros(360, 320, CV_8UC3);
  cv::circle(night, {160, 140}, 100, cv::Scalar::all(200), cv::FILLED);
  EXPECT_EQ(DetectMargin(MakeImageSource(night)).y, 0);
  EXPECT_EQ(DetectMargin(MakeImageSource(cv::Mat::zeros(180, 320, CV_8UC3))), cv::Point());
}

TEST(FindContentArea, ExcludesUnequalBarsWithAStatusBar) {
  cv::Mat gray = MakeLetterboxedImage(200, 420, 0, 30)->GetGray({350, 800});
  gray(cv::Rect(10, 5, 100, 12)) = 255;
  EXPECT_EQ(FindContentArea(gray), cv::Rect(0, 200, 320, 180));
}

TEST(FindContentArea, IsTheWholeImageWithoutBarsOrInTheDark) {
  const cv::Rect full_frame(0, 0, 320, 180);
  EXPECT_EQ(FindContentArea(MakeLetterboxedImage(0, 0, 0, 0)->GetGray(full_frame.size())),
            full_frame);
  cv::Mat night = cv::Mat::zeros(full_frame.size(), CV_8U);
  EXPECT_EQ(FindContentArea(night), full_frame);
  night(cv::Rect(100, 50, 50, 50)) = 255;
  EXPECT_EQ(FindContentArea(night), full_frame);
}

TEST(BlackBars, AreNotCroppedWhenALaterFrameFillsThem) {
  const BlackBars bars(*MakeLetterboxedImage(90, 90, 0, 0));
  EXPECT_EQ(bars.GetContentArea(*MakeImageSource(MakeTestPattern({320, 360}))),
            cv::Rect(0, 0, 320, 360));
  EXPECT_EQ(bars.GetContentArea(*MakeLetterboxedImage(100, 100, 0, 0)), cv::Rect(0, 0, 320, 380));
  EXPECT_EQ(bars.GetContentArea(*MakeImageSource(cv::Mat::zeros(360, 320, CV_8UC3))),
            cv::Rect(0, 90, 320, 180));
}

}  // namespace
}  // namespace vinea
