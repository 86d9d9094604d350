#include "vinea/count/manual_edits.h"

#include <gmock/gmock.h>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string MakeEditFile(const std::string& entry) {
  return R"({"format_version": 1, "corrections": [{"result": "r", "video": "a.mp4")" + entry +
         "}]}";
}

std::vector<ManualEdit> ReadEditFiles(const std::vector<std::string>& texts) {
  const ScopedTestDirectory directory;
  std::vector<std::filesystem::path> files;
  for (const std::string& text : texts) {
    WriteFileAtomically(files.emplace_back(directory / std::to_string(files.size())), text);
  }
  return ReadManualEdits(files);
}

TEST(ReadManualEdits, DeduplicatesIdsAndEntries) {
  const std::string file = MakeEditFile(R"(, "struck": [3, 1, 3], "merged": [[5, 4]], "added": 2)");
  EXPECT_THAT(ReadEditFiles({MakeEditFile(""), "\xEF\xBB\xBF" + file + "\r\n", file,
                             MakeEditFile(R"(, "added": null)")}),
              ElementsAre(ManualEdit{"r", "a.mp4", {1, 3}, {{4, 5}}, 2}));
}

TEST(ReadManualEdits, PrefersEditedEntryToEmptySurveyEntry) {
  const std::string survey = MakeEditFile(R"(, "video": "north/a.mp4")");
  const std::string own = MakeEditFile(R"(, "struck": [2])");
  for (const auto& manual_edits : {ReadEditFiles({survey, own}), ReadEditFiles({own, survey})}) {
    EXPECT_THAT(FindManualEdit(manual_edits, "r", "north/a.mp4")->rejected_ids, ElementsAre(2));
  }
  EXPECT_THROW(ReadEditFiles({own, MakeEditFile(R"(, "video": "north/a.mp4", "struck": [3])")}),
               InputError);
}

TEST(ReadManualEdits, ReportsCauseOfRejection) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{""}, "not JSON"},
      {{"[1]"}, "lacks `format_version`"},
      {{R"({"format_version": 1, "count": 3})"}, "or `corrections`"},
      {{R"({"format_version": 2, "corrections": 0})"}, "newer vinea"},
      {{R"({"format_version": 1, "corrections": [7]})"}, "lacks its `result`"},
      {{MakeEditFile(R"(, "struck": [0])")}, "`struck` must be an integer"},
      {{MakeEditFile(R"(, "merged": [1, 2])")}, "`merged` must be an array"},
      {{MakeEditFile(R"(, "added": 1e9)")}, "`added` must be an integer"},
      {{MakeEditFile(R"(, "strike": [1])")}, "\"strike\" is not one of"},
      {{MakeEditFile(R"(, "added": 1)"), MakeEditFile(R"(, "added": 2)")},
       "corrects a.mp4 differently"}};
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { ReadEditFiles(test_case.first); },
                ThrowsMessage<InputError>(HasSubstr(test_case.second)));
  }
}

TEST(GetManualEdit, RejectsOtherVideoOrResultId) {
  const std::vector<Track> tracks = {{.id = 1, .boxes = {{1, 0, {10, 10, 5, 5}}}}};
  const std::vector<Track> others = {{.id = 1, .boxes = {{1, 0, {90, 10, 5, 5}}}}};
  const std::string video = ComputeSha256("video");
  const std::vector<ManualEdit> manual_edits = {{ComputeResultId(video, tracks), "a.mp4", {1}}};
  EXPECT_THAT(
      GetManualEdit(manual_edits, ComputeResultId(video, tracks), "renamed.mp4").rejected_ids,
      ElementsAre(1));
  EXPECT_THAT([&] { return GetManualEdit(manual_edits, ComputeResultId(video, others), "a.mp4"); },
              ThrowsMessage<InputError>(HasSubstr("another model, options or version")));
  EXPECT_THAT(
      [&] {
        return GetManualEdit(manual_edits, ComputeResultId(ComputeSha256("b"), tracks), "b.mp4");
      },
      ThrowsMessage<InputError>(HasSubstr("a count of a.mp4, which is not this b.mp4")));
}

TEST(GroupRemainingIds, MergesTransitivelyAndDropsRejectedIds) {
  const ManualEdit manual_edit{
      .rejected_ids = {1, 6}, .merged_ids = {{4, 5}, {2, 4}, {1, 3}}, .added_count = 4};
  EXPECT_THAT(GroupRemainingIds(7, manual_edit),
              ElementsAre(ElementsAre(2, 4, 5), ElementsAre(3), ElementsAre(7)));
  EXPECT_EQ(ComputeEditedCount(7, manual_edit), 7);
  EXPECT_THROW(static_cast<void>(GroupRemainingIds(5, manual_edit)), InputError);
}

TEST(MergeTracks, ReturnsOneBoxPerFrameAndRenumbersIds) {
  const std::vector<Track> tracks = {
      {.id = 1, .score = 0.9F, .boxes = {{1, 0, {0, 0, 1, 1}}}},
      {.id = 2, .score = 0.4F, .boxes = {{2, 0, {0, 0, 10, 10}}, {3, 0, {0, 0, 10, 10}}}},
      {.id = 3, .score = 0.6F, .boxes = {{1, 0, {5, 5, 1, 1}}, {2, 0, {0, 10, 10, 10}}}}};
  const std::vector<Track> merged_tracks =
      MergeTracks(tracks, GroupRemainingIds(3, {.rejected_ids = {1}, .merged_ids = {{2, 3}}}));
  ASSERT_EQ(merged_tracks.size(), 1);
  EXPECT_EQ(merged_tracks[0].id, 1);
  EXPECT_EQ(merged_tracks[0].score, 0.6F);
  ASSERT_EQ(merged_tracks[0].boxes.size(), 3);
  EXPECT_EQ(merged_tracks[0].boxes[1].box, Box(0, 0, 10, 20));
}

}  // namespace
}  // namespace vinea
