#include "vinea/survey/combine.h"

#include <gmock/gmock.h>

#include "vinea/core/error.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// One block of 1000 m, with precomputed counts for stretches of 10 m.
struct SurveyFixture {
  SurveySheet sheet{.blocks = {{"A", 1000}}};
  std::vector<SurveyedVideo> videos;

  // The bunch with the id i has a length of i cm, and is in the frame i.
  void AddStretch(int count, std::optional<int> hand_count = std::nullopt) {
    const std::string name = fmt::format("{}.mp4", videos.size() + 1);
    sheet.lines.push_back({.stretch = videos.size()});
    sheet.blocks[0].stretches.push_back({.video = name, .length_m = 10, .hand_count = hand_count});
    StretchCount stretch{.result_id = "result of " + name, .count = count};
    for (int id = 1; id <= count; ++id) {
      stretch.thumbnails.push_back({.id = id, .probability = 1.0 * id / count});
      stretch.measurements.push_back({.length_cm = id});
      stretch.preview_frames.push_back({.number = id, .boxes = {{id}}});
    }
    videos.push_back({stretch});
  }
  [[nodiscard]] SurveyResult Combine(const std::vector<ManualEdit>& manual_edits = {}) const {
    RejectStaleEdits(manual_edits, videos);
    return CombineStretches(sheet, videos, manual_edits);
  }
};

TEST(CombineStretches, AppliesManualEditsByResultId) {
  SurveyFixture survey;
  survey.AddStretch(40, 50);
  survey.AddStretch(60);
  EXPECT_DOUBLE_EQ(survey.Combine().estimate.bunches->value, 6250);
  const ManualEdit empty_edit{"result of 1.mp4", "1.mp4"};
  const ManualEdit edited{"result of 2.mp4", "2.mp4", {1, 2, 3}, {{4, 5}}};
  const ManualEdit stale{"gone", "3.mp4"};
  EXPECT_DOUBLE_EQ(survey.Combine({empty_edit, edited, stale}).estimate.bunches->value, 6000);
  EXPECT_THROW(static_cast<void>(survey.Combine({stale})), InputError);
  EXPECT_THROW(static_cast<void>(survey.Combine({edited, {"gone", "3.mp4", {1}}})), InputError);
  const ManualEdit none_missed{.result_id = "gone", .video = "3.mp4", .added_count = 0};
  EXPECT_THROW(static_cast<void>(survey.Combine({edited, none_missed})), InputError);
}

TEST(CombineStretches, WarnsOfOutlierHandCount) {
  SurveyFixture survey;
  survey.AddStretch(40, 0);
  survey.AddStretch(40, 55);
  EXPECT_THAT(survey.Combine().GetAllWarnings(),
              ElementsAre(HasSubstr("1.mp4: The hand count is 0, but 40")));
}

TEST(CombineStretches, DistributionsOmitRemovedBunches) {
  SurveyFixture survey;
  survey.AddStretch(6);
  const SurveyResult result = survey.Combine({{"result of 1.mp4", "1.mp4", {1}, {{3, 4}}}});
  const std::vector<double>& lengths_cm = result.distributions[0].lengths_cm;
  EXPECT_THAT(lengths_cm, ElementsAre(2, 3, 5, 6));
  EXPECT_EQ(ComputeQuantile(lengths_cm, 0.5), 4);
  EXPECT_EQ(ComputeQuantile(lengths_cm, 0.25), 2.75);
}

TEST(KeepLeastCertainImages, BoundsThumbnailsAndFrames) {
  SurveyFixture survey;
  for (int i = 0; i < 50; ++i) survey.AddStretch(80);
  KeepLeastCertainImages(survey.videos);
  EXPECT_DOUBLE_EQ(survey.Combine().estimate.bunches->value, 8000);
  for (const SurveyedVideo& video : survey.videos) {
    ASSERT_EQ(video.count.thumbnails.size(), 40);
    EXPECT_EQ(video.count.thumbnails.back().probability, 0.5);
    ASSERT_EQ(video.count.preview_frames.size(), 10);
    EXPECT_EQ(video.count.preview_frames.back().number, 10);
    EXPECT_FALSE(video.count.has_all_preview_frames);
  }
}

}  // namespace
}  // namespace vinea
