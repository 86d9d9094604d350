#include "vinea/report/bunches_csv.h"

#include <gtest/gtest.h>

#include "vinea/dataset/csv_row.h"

namespace vinea {
namespace {

TEST(FormatBunchesCsv, WritesTrackSpanHighestScoringBoxAndMeasurements) {
  const Track track{
      .score = 0.75F,
      .boxes = {{3, 0.2, {}, 0.4F}, {4, 0.3, {10, 20, 30, 40.5}, 0.9F}, {6, 0.5, {}, 0}}};
  const BunchMeasurements measurements{
      cv::Point3d(1, 2, -0.5), 812.3, cv::Vec3d(30, 12.34, -8), 1.234, 17.26, 9};
  const CountResult result{.video = "=a.mp4",
                           .classes = {"+red"},
                           .tracks = {track, track, track},
                           .bunches = {{.id = 1, .probability = 0.5},
                                       {.id = 2},
                                       {.id = 3, .measurements = measurements}},
                           .manual_edit = {.rejected_ids = {2}}};
  EXPECT_EQ(
      FormatBunchesCsv(result),
      "id,score,first_frame,last_frame,first_time_s,last_time_s,best_frame,x,y,width,height,"
      "video,along,depth,up,area_px,report_id,class,probability,along_m,length_cm,width_cm,"
      "lab_l,lab_a,lab_b\n"
      "1,0.750,3,6,0.200,0.500,4,10.0,20.0,30.0,40.5,\"'=a.mp4\",,,,,1,\"'+red\",0.500,,,,,,\n"
      "2,0.750,3,6,0.200,0.500,4,10.0,20.0,30.0,40.5,\"'=a.mp4\",1.000,2.000,-0.500,812,3,"
      "\"'+red\",1.000,1.23,17.3,9.0,30.0,12.3,-8.0\n");
}

TEST(FormatTextCell, EscapesOnlyFormulas) {
  for (const std::string text : {"=1+1", "+1", "-1", "@A1", " \t=1"}) {
    EXPECT_EQ(FormatTextCell(text), "\"'" + text + "\"");
  }
  EXPECT_EQ(FormatTextCell("row-1, \"a\"\n"), "\"row-1, \"\"a\"\"\n\"");
  EXPECT_EQ(FormatTextCell(""), "\"\"");
}

}  // namespace
}  // namespace vinea
