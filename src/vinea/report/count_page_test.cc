#include "vinea/report/count_page.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

#include "vinea/count/thumbnail.h"
#include "vinea/media/image_file.h"
#include "vinea/report/page.h"

namespace vinea {
namespace {

constexpr size_t kNotFound = std::string::npos;

CountResult MakeResult(std::vector<BunchRecord> bunches) {
  return {.tracks = std::vector<Track>(bunches.size()), .bunches = std::move(bunches)};
}

TEST(CountPage, OrdersCountWarningsAndBunches) {
  CountResult result = MakeResult({{1, 65.26, 0, "abcd", 0.5}, {2, 70}});
  result.warnings = {"Frames 3 to 9 are damaged."};
  const std::string html = RenderCountPage(result);
  size_t offset = 0;
  for (const char* expected :
       {">2</span>", "Frames 3 to 9 are damaged.", "\"data:image/jpeg;base64,YWJjZA==\"", "1:05.3",
        "50%", "No picture"}) {
    offset = html.find(expected, offset);
    ASSERT_NE(offset, kNotFound) << expected;
  }
}

TEST(CountPage, EscapesNames) {
  const std::string name = "<b>\"{{ x }}\"</b>\xff";
  const std::string html = RenderCountPage({.video = name, .detector = name, .warnings = {name}});
  EXPECT_EQ(html.find("<b>\""), kNotFound);
  EXPECT_NE(html.find("&lt;b&gt;&quot;{{ x }}&quot;&lt;/b&gt;"), kNotFound);
  EXPECT_NE(html.find(">0</span>"), kNotFound);
}

TEST(CountPage, FitsTwoThousandBunchesAndAllFramesInTwentyMegabytes) {
  cv::Mat noise(180, 320, CV_8UC3);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  const std::string thumbnail = MakeThumbnail(noise, {50, 26, 102, 128});
  const std::string frame = EncodeJpeg(noise);
  CountResult result{.tracks = std::vector<Track>(kMaxThumbnailCount),
                     .camera_path = {{{0, 0, 0}}}};
  for (int id = 1; id <= std::ssize(result.tracks); ++id) {
    result.bunches.push_back({id, 3600, 1, thumbnail, 1, 1, {cv::Point3d(0.1 * id, 1, 0)}});
  }
  result.background_bunches = result.bunches;
  result.preview_frames.assign(
      kMaxPreviewFrameCount,
      {100'000, 3600, {3840, 2160}, frame, {40, {2000, Box(0.5, 0.5, 0.1, 0.1)}}});
  ASSERT_GT(kMaxThumbnailCount * thumbnail.size() + kMaxPreviewFrameCount * frame.size(),
            30'000'000);
  const std::string html = RenderCountPage(result);
  fmt::print("The page has {} bytes\n", html.size());
  EXPECT_LT(html.size(), 20'000'000);
  EXPECT_EQ(html.find("No picture"), kNotFound);
}

TEST(CountPage, SortsByAscendingProbabilityAndShowsEditedCount) {
  CountResult result =
      MakeResult({{1, 0, 0.1F, "", 0.9}, {2, 0, 0.9F, "", 0.4}, {3, 0, 0.5F, "", 0.6}});
  result.manual_edit = {.rejected_ids = {2}, .added_count = 5};
  const std::string html = RenderCountPage(result);
  EXPECT_LT(html.find("data-id=\"2\""), html.find("data-id=\"3\""));
  EXPECT_LT(html.find("data-id=\"3\""), html.find("data-id=\"1\""));
  EXPECT_NE(html.find(">7</span>"), kNotFound);
}

TEST(FormatClockTime, RoundsUpToNextMinute) { EXPECT_EQ(FormatClockTime(59.97), "1:00.0"); }

}  // namespace
}  // namespace vinea
