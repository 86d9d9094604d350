#include "vinea/report/adapt_page.h"

#include <gtest/gtest.h>

#include <cmath>
#include <opencv2/core.hpp>
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

TEST(AdaptPage, ShowsSelectionResultSamplesAndLoss) {
  const ScopedTestDirectory directory;
  const cv::Mat frame(90, 160, CV_8UC3, cv::Scalar::all(0));
  WriteFileAtomically(directory / "4.jpg", EncodeJpeg(frame));
  const Box box(10, 10, 30, 40);
  const Mask mask = EncodeMask(cv::Mat::ones(9, 9, CV_8U), {}, frame.size());
  const auto make_dataset = [&](std::vector<Annotation> annotations) {
    return Dataset{
        .images = {{.path = directory / "4.jpg", .annotations = std::move(annotations)}}};
  };
  const std::string html = RenderAdaptPage(
      {.selection = {.keep_new = true},
       .comparison = ModelComparison{make_dataset({{.box = box, .mask = mask},
                                                   {.box = box, .crowd = true},
                                                   {.box = {500, 500, 5, 5}, .crowd = true}}),
                                     {0.5, 0.4, make_dataset({})},
                                     {0.75, 0.6, make_dataset({{.box = box, .score = 0.9}})}},
       .losses = {5, NAN, 1}});
  for (const char* expected :
       {"Kept the adapted model", "0.500 in boxes, 0.400 in tracks", "0.750", "Before: 0 found",
        "After: 1 found", "points=\"113.3,180.0 340.0,36.0 \""}) {
    EXPECT_TRUE(html.contains(expected)) << expected;
  }
}

TEST(AdaptPage, OmitsEmptySections) {
  const std::string html = RenderAdaptPage({.selection = {.reason = "No fruit was found."}});
  EXPECT_TRUE(html.contains("Kept the original model"));
  EXPECT_TRUE(html.contains("not measured"));
  EXPECT_FALSE(html.contains("<h2>"));
}

TEST(AdaptPage, PercentEncodesCountLinks) {
  const std::string html =
      RenderAdaptPage({.old_counts = {{{.stem = "é #1?\""}, {.video = "<i>.mp4"}}}});
  EXPECT_TRUE(html.contains("<a href=\"count/%C3%A9%20%231%3F%22/report.html\">&lt;i&gt;.mp4</a>"));
}

}  // namespace
}  // namespace vinea
