// Files written by earlier versions. tests/cli/test_stored.py covers models and checkpoints.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "vinea/core/testing.h"
#include "vinea/count/manual_edits.h"
#include "vinea/dataset/io.h"
#include "vinea/dataset/mot.h"
#include "vinea/media/video_hash.h"
#include "vinea/survey/cache_record.h"
#include "vinea/survey/stretch_count.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::filesystem::path kVersion1Directory = GetSourcePath("tests/fixtures/stored/1");

TEST(StoredData, LoadsVersion1SurveyCounts) {
  const StretchCount stretch = LoadStretchCount(kVersion1Directory / "survey/count/row").value();
  EXPECT_EQ(stretch.count, 5);
  EXPECT_EQ(stretch.frame_count, 8);
  EXPECT_THAT(stretch.warnings, ElementsAre(HasSubstr("the view jumps")));
  EXPECT_NEAR(stretch.thumbnails.at(2).score, 0.843, 1e-3);
  EXPECT_TRUE(stretch.thumbnails.at(4).jpeg.ends_with("\xFF\xD9"));
  EXPECT_TRUE(ReadRecord(
      kVersion1Directory / "survey/count/index.msgpack", [](const nlohmann::json& index) {
        EXPECT_EQ(index.at("hashes").front(), ComputeVideoHash(kVersion1Directory / "row.mp4"));
        EXPECT_EQ(index.at("folders").front(), "row");
      }));
}

TEST(StoredData, Version1ManualEditsMatchResultId) {
  std::vector<Track> tracks(5);
  for (const MotRow& row : ReadMotRows(kVersion1Directory / "survey/count/row/tracks.txt")) {
    Track& track = tracks.at(row.id - 1);
    track.id = static_cast<int>(row.id);
    track.boxes.push_back({.frame = row.frame, .box = row.box});
  }
  const ManualEdit manual_edit = GetManualEdit(
      ReadManualEdits(std::vector{kVersion1Directory / "corrections.json"}),
      ComputeResultId(ComputeVideoHash(kVersion1Directory / "row.mp4"), tracks), "row.mp4");
  EXPECT_THAT(manual_edit.rejected_ids, ElementsAre(1));
  EXPECT_EQ(ComputeEditedCount(5, manual_edit), 6);
}

TEST(StoredData, LoadsVersion1Detections) {
  const Dataset predictions = ReadDataset(kVersion1Directory / "annotations.json");
  EXPECT_THAT(predictions.classes, ElementsAre("grape"));
  ASSERT_EQ(predictions.images.at(0).annotations.size(), 4);
  const Annotation& first = predictions.images[0].annotations[0];
  EXPECT_EQ(first.box, Box(15, 51, 33, 45));
  EXPECT_EQ(ComputeMaskArea(first.mask.value()), 1173);
  EXPECT_NEAR(first.score.value(), 0.2652, 1e-4);
}

}  // namespace
}  // namespace vinea
