#include "vinea/report/row_plots.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "vinea/report/count_page.h"

namespace vinea {
namespace {

CountResult MakeStraightRow(int bunch_count, double length) {
  CountResult result{.camera_path = {{}}};
  for (int i = 0; i <= bunch_count; ++i) {
    const double along = length * i / bunch_count;
    result.camera_path[0].emplace_back(along, 0, 0);
    if (i > 0) result.bunches.push_back({.id = i, .measurements = {cv::Point3d(along, 1, 0)}});
  }
  result.tracks.resize(bunch_count);
  return result;
}

TEST(SideView, CountsBunchesInEachMeter) {
  CountResult result = MakeStraightRow(4, 1);
  result.length_m = result.meters_per_unit = 4;
  for (const auto& [index, along_m] : {std::pair(0, 0.2), {1, 0.9}, {2, 1.0}, {3, 3.5}}) {
    result.bunches[index].measurements.along_m = along_m;
  }
  const nlohmann::json side = LayOutSideView(result);
  std::string counts;
  for (const nlohmann::json& bin : side["bins"]) counts += bin["text"].get<std::string>();
  EXPECT_EQ(counts, "2101");
  EXPECT_EQ(side["dots"][3]["x"], "87.5");
}

TEST(RowMap, DrawsPathAndBunchesAndReportsMissingPositions) {
  CountResult page = MakeStraightRow(2, 5);
  page.bunches.push_back({.id = 3});
  page.tracks.resize(3);
  page.background_bunches.push_back({.measurements = {cv::Point3d(1, 500, 0)}});
  const std::string html = RenderCountPage(page);
  for (const char* expected :
       {R"(d="M0.0 -0.0L400.0 -0.0L800.0 -0.0")", R"(cx="400.0" cy="-40.0" r="4"><title>Bunch 1<)",
        R"(class="ring" cx="160.0" cy="-200.0")", "are missing here: 1."}) {
    EXPECT_TRUE(html.contains(expected)) << expected;
  }
  EXPECT_FALSE(RenderCountPage({}).contains("Map of the row"));
}

TEST(RowMap, SplitsLongRowIntoStripsContainingEveryBunch) {
  const nlohmann::json strips = LayOutRowMap(MakeStraightRow(3000, 1900))["strips"];
  EXPECT_LE(strips.size(), 20);
  int marker_count = 0;
  for (const nlohmann::json& strip : strips) {
    for (const nlohmann::json& marker : strip["marks"]) {
      EXPECT_EQ(marker["id"], ++marker_count);
      EXPECT_NEAR(std::stod(marker["x"].get<std::string>()), 400, 400);
    }
  }
  EXPECT_EQ(marker_count, 3000);
}

TEST(Trajectories, SplitsLineAtUnobservedFrames) {
  const Track track{.id = 5, .boxes = {{1, 0}, {2, 1}, {3, 2}, {9, 8}, {10, 9}}};
  EXPECT_EQ(LayOutTrajectories({&track, 1}, 10)["path"], "M0.0 -100.0H160.0M640.0 -100.0H720.0");
}

}  // namespace
}  // namespace vinea
