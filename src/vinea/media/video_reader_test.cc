#include "vinea/media/video_reader.h"

#include <gmock/gmock.h>

#include <cmath>
#include <future>

#include "vinea/core/files.h"
#include "vinea/media/testing.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kFivePatternFrames = "-loop 1 -r 10 -i color_pattern.png -frames:v 5 ";
const std::string kH264 = " -c:v libopenh264 ";
// Six seconds at 10 frames a second, with a keyframe each second.
const std::string kSixSeconds = "-f lavfi -i testsrc2=s=160x120:r=10:d=6 -g 10" + kH264;

struct DecodedVideo {
  explicit DecodedVideo(const fs::path& path, int thread_count = 2) {
    VideoReader reader(path, thread_count);
    while (auto frame = reader.ReadFrame()) {
      if (frame->file.empty()) {
        EXPECT_EQ(frame->number, std::ssize(frames) + 1);
      }
      EXPECT_TRUE(frames.empty() ? frame->time_s == 0 : frame->time_s > frames.back().time_s);
      frames.push_back(*frame);
    }
    EXPECT_FALSE(reader.ReadFrame());
    read_errors = reader.GetReadErrors();
  }
  [[nodiscard]] cv::Mat GetLastImage() const {
    return frames.back().image->GetBgr(frames.back().image->GetSize());
  }
  [[nodiscard]] std::vector<int64_t> GetTimesMs() const {
    std::vector<int64_t> times;
    times.reserve(frames.size());
    for (const Frame& frame : frames) times.push_back(std::llround(frame.time_s * 1000));
    return times;
  }

  std::vector<Frame> frames;
  std::vector<std::string> read_errors;
};

std::string GetDecodeErrorMessage(const fs::path& path) {
  return GetInputErrorMessage([&] { return DecodedVideo(path); });
}

using VideoReaderTest = MediaTest;

TEST_F(VideoReaderTest, ColorsAreIndependentOfCodecRangeAndMatrix) {
  const auto make_color_arguments = [](const char* matrix, const char* range) {
    return fmt::format("{} -vf scale=out_color_matrix={}:out_range={} ", kFivePatternFrames, matrix,
                       range);
  };
  for (const fs::path& path : {
           RunFfmpeg("a.mp4", make_color_arguments("bt709", "tv") + kH264),
           RunFfmpeg("b.mov", make_color_arguments("bt709", "pc") + "-pix_fmt yuv420p" + kH264),
           RunFfmpeg("c.mkv", make_color_arguments("bt601", "tv") + kH264),
           RunFfmpeg("d.webm",
                     make_color_arguments("bt601", "pc") + "-pix_fmt yuv420p -c:v libvpx-vp9"),
           RunFfmpeg("e.mkv", make_color_arguments("bt709", "tv") +
                                  "-pix_fmt yuv420p -c:v libaom-av1 -cpu-used 8"),
           RunFfmpeg("f.avi", kFivePatternFrames + "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p"),
           RunFfmpeg("g.avi", kFivePatternFrames + "-c:v mpeg4 -q:v 2 -bf 2"),
           RunFfmpeg("h.mov", kFivePatternFrames + "-c:v png"),
           RunFfmpeg("i.ts", make_color_arguments("bt709", "tv") + kH264),
           GetFixturePath("hevc.mov"),
       }) {
    SCOPED_TRACE(path.filename());
    const DecodedVideo video(path);
    EXPECT_THAT(video.GetTimesMs(), ElementsAre(0, 100, 200, 300, 400));
    EXPECT_THAT(video.read_errors, IsEmpty());
    EXPECT_TRUE(MatchesTestPattern(video.GetLastImage()));
    cv::Mat gray;
    cv::cvtColor(MakeTestPattern({4, 4}), gray, cv::COLOR_BGR2GRAY);
    // Luma weights the channels by the file's color matrix.
    EXPECT_LT(cv::norm(video.frames[0].image->GetGray({4, 4}), gray, cv::NORM_INF), 18);
  }
}

TEST_F(VideoReaderTest, TimestampsAreIndependentOfContainer) {
  const auto times = [](const fs::path& path) {
    const DecodedVideo video(path);
    std::vector<double> times_s(video.frames.size());
    std::ranges::transform(video.frames, times_s.begin(), &Frame::time_s);
    return times_s;
  };
  for (const char* rate : {"15", "30000/1001", "240"}) {
    const auto reference = times(RunFfmpeg(
        "a.mp4", fmt::format("-loop 1 -r {} -i color_pattern.png -frames:v 50{}", rate, kH264)));
    ASSERT_EQ(reference.size(), 50);
    EXPECT_EQ(times(RunFfmpeg("a.mkv", "-i a.mp4 -c copy")), reference) << rate;
    EXPECT_EQ(times(RunFfmpeg("a.mov", "-i a.mp4 -c copy")), reference) << rate;
  }
}

TEST_F(VideoReaderTest, GraySpansTheFullRange) {
  for (const char* format : {"yuv420p", "yuv444p10"}) {
    const DecodedVideo video(
        RunFfmpeg("a.mkv", fmt::format("-f lavfi -i color=white:s=64x64:d=0.1 -vf "
                                       "pad=128:64 -c:v ffv1 -pix_fmt {}",
                                       format)));
    const cv::Mat1b gray = video.frames[0].image->GetGray({32, 16});
    EXPECT_EQ(gray(8, 4), 255);
    EXPECT_EQ(gray(8, 28), 0);
  }
}

TEST_F(VideoReaderTest, UntaggedHighDefinitionDefaultsToBt709) {
  const auto path = RunFfmpeg("a.avi",
                              "-i color_pattern.png -c:v mpeg4 -q:v 2 -vf "
                              "scale=1280:720:flags=neighbor:out_color_matrix=bt709");
  EXPECT_TRUE(MatchesTestPattern(DecodedVideo(path).GetLastImage(), {1280, 720}));
}

TEST_F(VideoReaderTest, ConvertsToAnySizeFromSeveralThreads) {
  const DecodedVideo video(RunFfmpeg("a.mp4", kFivePatternFrames + kH264));
  std::vector<std::future<void>> workers;
  workers.reserve(video.frames.size());
  for (const Frame& frame : video.frames) {
    workers.push_back(std::async(std::launch::async, [&frame] {
      for (int width = 31; width < 200; width += 7) {
        const cv::Size size(width, 230 - width);
        EXPECT_TRUE(MatchesTestPattern(frame.image->GetBgr(size), size));
        EXPECT_EQ(frame.image->GetGray(size).size(), size);
      }
    }));
  }
}

TEST_F(VideoReaderTest, RotatesAndFlipsLikeFfmpegCli) {
  RunFfmpeg("plain.mp4", kFivePatternFrames + kH264);
  for (const int degrees : {0, 90, 180, 270}) {
    for (const char* mirror : {"", "-display_hflip"}) {
      const auto tagged =
          RunFfmpeg(degrees == 90 ? "a.mkv" : "a.mov",
                    fmt::format("-display_rotation {} {} -i plain.mp4 -c copy", degrees, mirror));
      const cv::Mat expected =
          cv::imread(RunFfmpeg("shown.png", "-i " + tagged.filename().string() + " -frames:v 1"));
      const DecodedVideo video(tagged);
      ASSERT_EQ(video.GetLastImage().size(),
                degrees % 180 == 0 ? cv::Size(96, 64) : cv::Size(64, 96));
      EXPECT_LT(cv::norm(video.GetLastImage(), expected, cv::NORM_L1) / (96 * 64 * 3), 2)
          << degrees << mirror;
      cv::Mat gray;
      cv::cvtColor(expected, gray, cv::COLOR_BGR2GRAY);
      EXPECT_LT(
          cv::norm(video.frames[0].image->GetGray(gray.size()), gray, cv::NORM_L1) / (96 * 64), 2);
    }
  }
}

TEST_F(VideoReaderTest, RotatedFileMatchesUprightFileExactly) {
  const DecodedVideo reference(
      RunFfmpeg("a.mkv", "-f lavfi -i color=gray:s=192x108,noise=alls=90 -frames:v 1 -c:v ffv1"));
  const ImageSource& expected = *reference.frames.at(0).image;
  for (const auto& [stored, tag] : {std::pair{"transpose=clock", "-display_rotation 90"},
                                    {"hflip,vflip", "-display_rotation 180"},
                                    {"hflip", "-display_hflip"}}) {
    RunFfmpeg("b.mkv", fmt::format("-i a.mkv -vf {} -c:v ffv1", stored));
    const DecodedVideo rotated(RunFfmpeg("c.mkv", fmt::format("{} -i b.mkv -c copy", tag)));
    const ImageSource& actual = *rotated.frames.at(0).image;
    for (const cv::Size size : {cv::Size(131, 75), {96, 54}, {64, 36}, {21, 13}}) {
      EXPECT_EQ(cv::norm(actual.GetBgr(size), expected.GetBgr(size)), 0) << tag << size;
      EXPECT_EQ(cv::norm(actual.GetGray(size), expected.GetGray(size)), 0) << tag << size;
    }
  }
}

TEST_F(VideoReaderTest, MakesPixelsSquare) {
  const auto narrow =
      RunFfmpeg("a.mp4", kFivePatternFrames + "-vf scale=48:64:flags=neighbor,setsar=2" + kH264);
  EXPECT_TRUE(MatchesTestPattern(DecodedVideo(narrow).GetLastImage()));
  const auto by_container_alone = RunFfmpeg("b.mkv", "-i a.mp4 -c copy -aspect 3:1");
  EXPECT_TRUE(MatchesTestPattern(DecodedVideo(by_container_alone).GetLastImage(), {192, 64}));
}

// The test pattern as 16-bit HDR, with white at the 203 cd/m2 of ITU-R BT.2408, by BT.2100's
// formulas.
cv::Mat MakeHdrTestPattern(bool hlg) {
  const cv::Matx33d to_bt2020(0.8956, 0.0880, 0.0164, 0.0114, 0.9195, 0.0691, 0.0433, 0.3293,
                              0.6274);
  cv::Mat3d pattern;
  MakeTestPattern().convertTo(pattern, CV_64F, 1.0 / 255);
  cv::pow(pattern, 2.4, pattern);
  for (cv::Vec3d& pixel : pattern) {
    const cv::Vec3d nits = to_bt2020 * pixel * 203;
    const double gain = std::pow(nits.dot({0.0593, 0.6780, 0.2627}) / 1000, -0.2 / 1.2) / 1000;
    for (int i = 0; i < 3; ++i) {
      const double scene = nits[i] * gain;
      const double y = std::pow(nits[i] / 10000, 0.1593017578125);
      pixel[i] = !hlg ? std::pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375)
                 : scene <= 1.0 / 12 ? std::sqrt(3 * scene)
                                     : 0.17883277 * std::log(12 * scene - 0.28466892) + 0.55991073;
    }
  }
  cv::Mat pixels_16bit;
  pattern.convertTo(pixels_16bit, CV_16U, 65535);
  return pixels_16bit;
}

TEST_F(VideoReaderTest, ToneMapsHlgAndPqToSdr) {
  for (const bool hlg : {true, false}) {
    cv::imwrite(directory_ / "hdr.png", MakeHdrTestPattern(hlg));
    const DecodedVideo video(RunFfmpeg(
        "a.mkv", fmt::format("-i hdr.png -vf scale=out_color_matrix=bt2020nc,format=yuv420p10,"
                             "setparams=color_primaries=bt2020:color_trc={} -c:v ffv1",
                             hlg ? "arib-std-b67" : "smpte2084")));
    EXPECT_TRUE(MatchesTestPattern(video.GetLastImage(), {96, 64}, 10)) << hlg;
    EXPECT_TRUE(MatchesTestPattern(video.frames[0].image->GetBgr({201, 99}), {201, 99}, 10)) << hlg;
  }
}

TEST_F(VideoReaderTest, TakesTimesFromTimestamps) {
  const auto path =
      RunFfmpeg("a.mp4", kFivePatternFrames + "-vf 'setpts=50+N*N' -fps_mode passthrough" + kH264);
  const DecodedVideo video(path);
  EXPECT_THAT(video.GetTimesMs(), ElementsAre(0, 100, 400, 900, 1600));
  EXPECT_THAT(video.read_errors, IsEmpty());
}

TEST_F(VideoReaderTest, IgnoresAWrongFrameCountInTheHeader) {
  const std::string file_bytes = ReadFile(RunFfmpeg("a.avi", kFivePatternFrames + "-c:v mpeg4"));
  for (const char count : {char{2}, char{100}}) {
    std::string bytes = file_bytes;
    bytes[bytes.find("avih") + 24] = count;
    bytes[bytes.find("strh") + 40] = count;
    WriteFileAtomically(directory_ / "wrong.avi", bytes);
    const DecodedVideo video(directory_ / "wrong.avi");
    EXPECT_EQ(video.frames.size(), 5);
    EXPECT_THAT(video.read_errors, IsEmpty());
  }
}

TEST_F(VideoReaderTest, ReadsTheMainStreamAmongAudioPreviewAndCoverArt) {
  const auto path = RunFfmpeg(
      "a.mp4",
      "-f lavfi -i sine=d=3 -f lavfi -i color=s=32x32:d=2 -loop 1 -r 10 -t 0.5 -i "
      "color_pattern.png "
      "-f lavfi -i color=s=320x240:r=1:d=1 -map 0 -map 1 -map 2 -map 3 -timecode 01:00:00:00" +
          kH264 + "-c:v:2 mjpeg -disposition:v:2 attached_pic");
  const DecodedVideo video(path);
  EXPECT_EQ(video.frames.size(), 5);
  EXPECT_TRUE(MatchesTestPattern(video.GetLastImage()));
  EXPECT_THAT(video.read_errors, IsEmpty());
  EXPECT_THAT(GetDecodeErrorMessage(RunFfmpeg("b.m4a", "-i a.mp4 -map 0:a -c copy")),
              HasSubstr("holds no video"));
}

TEST_F(VideoReaderTest, ReadsTheMainStreamBesideALargerOneAtALowerRate) {
  RunFfmpeg("main.mp4", "-loop 1 -r 30 -i color_pattern.png -frames:v 60" + kH264);
  RunFfmpeg("stills.mp4", "-f lavfi -i color=s=640x480:r=3:d=2" + kH264);
  RunFfmpeg("half_rate.mp4", "-f lavfi -i color=s=144x96:r=15:d=2" + kH264);
  for (const char* name : {"a.mp4", "a.mkv"}) {
    for (const char* inputs : {"-i main.mp4 -i stills.mp4", "-i stills.mp4 -i main.mp4",
                               "-i main.mp4 -i half_rate.mp4"}) {
      const DecodedVideo video(RunFfmpeg(
          name,
          fmt::format("{} -map 0 -map 1 -c copy -disposition:0 default -disposition:1 0", inputs)));
      EXPECT_EQ(video.frames.size(), 60) << name << inputs;
      EXPECT_TRUE(MatchesTestPattern(video.GetLastImage())) << name << inputs;
    }
  }
}

TEST_F(VideoReaderTest, StreamCopyTrimCausesNoReadErrors) {
  RunFfmpeg("whole.mp4", kSixSeconds);
  const DecodedVideo video(RunFfmpeg("trimmed.mp4", "-ss 1.5 -i whole.mp4 -c copy"));
  EXPECT_EQ(video.frames.size(), 45);
  EXPECT_THAT(video.read_errors, IsEmpty());
}

TEST_F(VideoReaderTest, ReadsTruncatedFileAndReportsMissingInterval) {
  for (const fs::path& path :
       {RunFfmpeg("a.mp4", "-f lavfi -i anoisesrc=d=6:seed=1 " + kSixSeconds +
                               "-b:a 200k -movflags faststart"),
        RunFfmpeg("b.mkv", "-i a.mp4 -c copy"), RunFfmpeg("c.avi", "-i a.mp4 -c copy"),
        RunFfmpeg("d.mp4", "-i a.mp4 -c copy -movflags frag_keyframe")}) {
    const std::string file_bytes = ReadFile(path);
    for (const size_t percent : {15, 20, 33, 41, 50, 62, 70, 77}) {
      SCOPED_TRACE(fmt::format("{} {}%", path.filename().string(), percent));
      WriteFileAtomically(path, file_bytes.substr(0, file_bytes.size() * percent / 100));
      const DecodedVideo video(path);
      EXPECT_NEAR(video.frames.size(), 0.6 * percent, 12);
      EXPECT_THAT(video.read_errors,
                  ElementsAre(testing::AllOf(
                      HasSubstr("cut short"),
                      HasSubstr(fmt::format("{:.1f} s", video.frames.back().time_s)))));
    }
  }
}

TEST_F(VideoReaderTest, ContinuesAfterCorruptionAndReportsIt) {
  for (const fs::path& path :
       {RunFfmpeg("a.mp4", kSixSeconds), RunFfmpeg("b.mkv", "-i a.mp4 -c copy"),
        RunFfmpeg("c.avi", "-i a.mp4 -c copy"), RunFfmpeg("d.ts", "-i a.mp4 -c copy")}) {
    std::string bytes = ReadFile(path);
    bytes.replace(bytes.size() / 2, bytes.size() / 12, bytes.size() / 12, '\0');
    WriteFileAtomically(path, bytes);
    for (const int thread_count : {1, 2}) {
      SCOPED_TRACE(fmt::format("{} on {} threads", path.filename().string(), thread_count));
      const DecodedVideo video(path, thread_count);
      EXPECT_GT(video.frames.size(), 40);
      EXPECT_LT(video.frames.size(), 60);
      EXPECT_THAT(video.read_errors,
                  ElementsAre(testing::ContainsRegex("damaged between [23]\\.. s and [34]\\.. s")));
    }
  }
}

TEST_F(VideoReaderTest, RejectsNonVideoInputWithCause) {
  const std::string file_bytes = ReadFile(RunFfmpeg("a.mp4", kSixSeconds));
  const auto get_error_message = [&](std::string_view bytes) {
    WriteFileAtomically(directory_ / "bad.mp4", bytes);
    return GetDecodeErrorMessage(directory_ / "bad.mp4");
  };
  EXPECT_THAT(get_error_message(file_bytes.substr(0, file_bytes.size() / 2)),
              HasSubstr("lost its index"));
  EXPECT_THAT(get_error_message(""), HasSubstr("bad.mp4: the file is empty"));
  EXPECT_THAT(get_error_message("Row 12, east side\n"), HasSubstr("bad.mp4: not a video"));
  EXPECT_THAT(GetDecodeErrorMessage(directory_ / "absent.mp4"), HasSubstr("No such file"));
  fs::create_directory(directory_ / "empty");
  EXPECT_THAT(GetDecodeErrorMessage(directory_ / "empty"), HasSubstr("holds no frames"));
}

TEST_F(VideoReaderTest, RejectsOversizedFrames) {
  std::string bytes =
      ReadFile(RunFfmpeg("a.ivf", kFivePatternFrames + "-pix_fmt yuv420p -c:v libvpx"));
  const std::string dimensions("\x00\x30\x00\x30", 4);
  bytes.replace(12, 4, dimensions);
  bytes.replace(bytes.find("\x9D\x01\x2A") + 3, 4, dimensions);
  WriteFileAtomically(directory_ / "a.ivf", bytes);
  EXPECT_THAT(GetDecodeErrorMessage(directory_ / "a.ivf"),
              HasSubstr("12288x12288 are past the limit of 70"));
}

TEST_F(VideoReaderTest, RejectsPlaylists) {
  RunFfmpeg("other.ts", kFivePatternFrames + kH264);
  for (const char* name : {"list.mp4", "list.m3u8"}) {
    for (const char* list :
         {"ffconcat version 1.0\nfile other.ts\n",
          "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\nother.ts\n#EXT-X-ENDLIST\n"}) {
      WriteFileAtomically(directory_ / name, list);
      EXPECT_THAT(GetDecodeErrorMessage(directory_ / name), HasSubstr("not a video"));
    }
  }
}

TEST_F(VideoReaderTest, TreatsEveryPathAsLiteralFileName) {
  const fs::path reference = RunFfmpeg("a.mp4", kFivePatternFrames + kH264);
  const fs::path original_directory = fs::current_path();
  fs::current_path(directory_.GetPath());
  for (const char* name : {"-y.mp4", "row%d.mp4", "10:30.mp4", "concat:b.mp4", "file:c.mp4",
                           "fila nº 3 葡萄.MP4", "no extension", "wrong extension.avi"}) {
    fs::copy_file(reference, name);
    EXPECT_EQ(DecodedVideo(name).frames.size(), 5) << name;
  }
  fs::current_path(original_directory);
}

TEST_F(VideoReaderTest, ContinuesAfterSizeChangeAndTimestampReset) {
  WriteFileAtomically(
      directory_ / "joined.h264",
      ReadFile(RunFfmpeg("a.h264", kFivePatternFrames + kH264)) +
          ReadFile(RunFfmpeg(
              "b.h264", kFivePatternFrames + "-vf scale=64:128:flags=neighbor,setsar=1" + kH264)));
  WriteFileAtomically(directory_ / "joined.ts",
                      ReadFile(RunFfmpeg("a.ts", "-r 10 -i a.h264 -c copy")) +
                          ReadFile(RunFfmpeg("b.ts", "-r 10 -i b.h264 -c copy")));
  for (const char* name : {"joined.h264", "joined.ts"}) {
    const DecodedVideo video(directory_ / name);
    ASSERT_EQ(video.frames.size(), 10) << name;
    EXPECT_EQ(video.frames[4].image->GetSize(), cv::Size(96, 64));
    EXPECT_TRUE(MatchesTestPattern(video.GetLastImage(), {64, 128}));
    EXPECT_TRUE(MatchesTestPattern(video.frames[4].image->GetBgr({64, 128}), {64, 128}));
  }
}

TEST_F(VideoReaderTest, ReadsImageDirectoryAndReportsUnreadableFiles) {
  fs::rename(directory_ / "color_pattern.png", directory_ / "frame10.png");
  cv::imwrite(directory_ / "frame2.jpg", MakeTestPattern());
  WriteFileAtomically(directory_ / "frame3.jpg", "broken");
  const DecodedVideo video(directory_.GetPath());
  EXPECT_THAT(video.GetTimesMs(), ElementsAre(0, 200));
  EXPECT_EQ(video.frames[0].file, directory_ / "frame2.jpg");
  EXPECT_EQ(video.frames[0].number, 1);
  EXPECT_EQ(video.frames[1].number, 3);
  EXPECT_THAT(video.read_errors, ElementsAre(HasSubstr("frame3.jpg")));
  EXPECT_EQ(DecodedVideo(directory_ / "frame2.jpg").frames.size(), 1);
  EXPECT_EQ(SampleVideoFrames(directory_.GetPath(), 8).size(), 2);
}

TEST_F(VideoReaderTest, SamplingIsIndependentOfKeyframesAndHeader) {
  // A frame's brightness is four times its index.
  const std::string ramp =
      "-f lavfi -i 'color=s=32x32:r=10:d=6,geq=r=4*N:g=4*N:b=4*N' -c:v mpeg4 "
      "-q:v 2 -sc_threshold 1000000000 ";
  const auto sample_indices = [](const fs::path& path) {
    std::vector<int> actual;
    for (const auto& image_source : SampleVideoFrames(path, 3)) {
      actual.push_back(cvRound(cv::mean(image_source->GetGray({8, 8}))[0] / 4));
    }
    return actual;
  };
  for (const char* name : {"a.mp4", "a.mkv", "a.avi"}) {
    for (const char* keyframes : {"-g 1", "-g 7", "-g 100"}) {
      EXPECT_THAT(sample_indices(RunFfmpeg(name, ramp + keyframes)), ElementsAre(10, 30, 50))
          << name << keyframes;
    }
  }
  EXPECT_THAT(sample_indices(RunFfmpeg("b.mkv", ramp + "-live 1")), ElementsAre(10, 30, 50));
  EXPECT_THAT(sample_indices(RunFfmpeg("b.mp4", ramp + "-g 7 -bf 2")), ElementsAre(10, 30, 50));
  EXPECT_THAT(sample_indices(RunFfmpeg("c.mp4", ramp + "-movflags frag_keyframe")),
              ElementsAre(10, 30, 50));
  for (const std::string scale : {"0.5", "8", "1.37"}) {
    const fs::path retimed = RunFfmpeg(
        "retimed.mp4",
        fmt::format("{}-vf settb=1/1000,setpts={}*PTS -fps_mode passthrough -enc_time_base 1/1000",
                    ramp, scale));
    EXPECT_THAT(sample_indices(retimed), ElementsAre(10, 30, 50)) << scale;
  }
  EXPECT_THAT(sample_indices(RunFfmpeg("d.mp4", ramp + "-frames:v 12")), ElementsAre(2, 6, 10));
  EXPECT_THAT(sample_indices(RunFfmpeg("e.mp4", ramp + "-frames:v 1")), ElementsAre(0));
}

}  // namespace
}  // namespace vinea
