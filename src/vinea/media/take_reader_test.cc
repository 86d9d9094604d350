#include "vinea/media/take_reader.h"

#include <gmock/gmock.h>

#include <tuple>

#include "vinea/core/files.h"
#include "vinea/media/testing.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

// Each frame's number, time and whether it is readable.
std::vector<std::tuple<int, double, bool>> ReadAllFrames(TakeReader& reader) {
  std::vector<std::tuple<int, double, bool>> frames;
  while (const std::optional<TakeFrame> next = reader.ReadFrame()) {
    EXPECT_NE(next->frame.image, nullptr);
    frames.emplace_back(next->frame.number, next->frame.time_s, next->readable);
  }
  return frames;
}

using TakeReaderTest = MediaTest;

TEST_F(TakeReaderTest, ContinuesNumbersAndTimesAcrossFilesOfDifferentRates) {
  const Take take(
      {RunFfmpeg("a.mp4", "-loop 1 -r 10 -i color_pattern.png -frames:v 2 -c:v mpeg4"),
       RunFfmpeg("b.mkv", "-loop 1 -r 20 -i color_pattern.png -frames:v 2 -c:v mpeg4")});
  TakeReader reader(take);
  EXPECT_EQ(reader.GetExpectedFrameCount(), 4);
  EXPECT_THAT(ReadAllFrames(reader),
              ElementsAre(FieldsAre(1, 0, true), FieldsAre(2, 0.1, true), FieldsAre(3, 0.2, true),
                          FieldsAre(4, 0.25, true)));
  EXPECT_NEAR(MeasureDurationS(take), 0.3, 1e-6);
}

TEST_F(TakeReaderTest, KeepsTheNumbersOfUnreadableImages) {
  const fs::path directory = directory_ / "frames";
  fs::create_directory(directory);
  for (const char* name : {"1.png", "3.png", "5.png"})
    WriteFileAtomically(directory / name, "corrupt");
  for (const char* name : {"2.png", "4.png"})
    fs::copy_file(directory_ / "color_pattern.png", directory / name);
  TakeReader reader(Take({directory, directory_ / "color_pattern.png"}));
  EXPECT_THAT(
      ReadAllFrames(reader),
      ElementsAre(FieldsAre(1, 0, false), FieldsAre(2, 0.1, true), FieldsAre(3, 0.2, false),
                  FieldsAre(4, 0.3, true), FieldsAre(5, 0.4, false), FieldsAre(6, 0.5, true)));
  EXPECT_THAT(reader.GetReadErrors(),
              ElementsAre(HasSubstr("1.png"), HasSubstr("3.png"), HasSubstr("5.png")));
}

TEST_F(TakeReaderTest, RejectsAMissingOrRepeatedFileBeforeTheFirstFrame) {
  const fs::path first = directory_ / "color_pattern.png";
  EXPECT_THAT(
      GetInputErrorMessage([&] { return TakeReader(Take({first, directory_ / "missing.mp4"})); }),
      HasSubstr("missing.mp4: cannot be read"));
  EXPECT_THAT(
      GetInputErrorMessage([&] { return Take({first, directory_ / "." / "color_pattern.png"}); }),
      HasSubstr("is listed twice"));
}

TEST_F(TakeReaderTest, SamplesEachFileInProportionToItsDuration) {
  const Take take({RunFfmpeg("a.mp4", "-f lavfi -i color=s=32x32:r=10:d=1 -c:v mpeg4"),
                   RunFfmpeg("b.mp4", "-f lavfi -i color=s=48x48:r=10:d=4 -c:v mpeg4")});
  std::vector<int> widths;
  for (const auto& image : SampleTake(take, 5)) widths.push_back(image->GetSize().width);
  EXPECT_THAT(widths, ElementsAre(32, 48, 48, 48, 48));
}

}  // namespace
}  // namespace vinea
