#include "vinea/media/video_writer.h"

#include "vinea/media/testing.h"
#include "vinea/media/video_reader.h"

namespace vinea {
namespace {

TEST(VideoWriterTest, PreservesColorsAndTimestampsAtAnySize) {
  const ScopedTestDirectory directory;
  const auto path = directory / "10:30 %d.mp4";
  const std::vector<double> times_s{0, 0.1, 0.15, 0.9};
  VideoWriter writer(path, {97, 65}, 10);
  for (const double time_s : times_s)
    writer.Write(time_s > 0.1 ? MakeTestPattern({50, 90}) : MakeTestPattern({97, 65}), time_s);
  writer.Finish();

  VideoReader reader(path);
  for (const double time_s : times_s) {
    const auto frame = reader.ReadFrame();
    ASSERT_TRUE(frame);
    EXPECT_NEAR(frame->time_s, time_s, 1e-4);
    EXPECT_TRUE(MatchesTestPattern(frame->image->GetBgr(frame->image->GetSize()), {98, 66}, 8));
  }
  EXPECT_FALSE(reader.ReadFrame());
  EXPECT_TRUE(reader.GetReadErrors().empty());
}

TEST(VideoWriterTest, RejectsMissingDirectory) {
  const ScopedTestDirectory directory;
  EXPECT_THROW(VideoWriter(directory / "absent/a.mp4", {64, 64}, 10), InputError);
}

}  // namespace
}  // namespace vinea
