#include "vinea/media/image_file.h"

#include <gmock/gmock.h>

#include <opencv2/core/utils/logger.hpp>

#include "vinea/core/files.h"
#include "vinea/media/testing.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// A TIFF header and one entry, the orientation.
std::vector<uint8_t> MakeExif(uint8_t value, bool big_endian) {
  if (big_endian)
    return {'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 18, 0, 3, 0, 0, 0, 1, 0, value, 0, 0, 0, 0, 0, 0};
  return {'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 18, 1, 3, 0, 1, 0, 0, 0, value, 0, 0, 0, 0, 0, 0, 0};
}

using ImageFileTest = MediaTest;

TEST_F(ImageFileTest, AppliesEveryOrientationLikeOpenCv) {
  for (const char* name : {"a.jpg", "a.png", "a.webp"}) {
    for (uint8_t orientation = 1; orientation <= 8; ++orientation) {
      SCOPED_TRACE(fmt::format("{} {}", name, orientation));
      const std::vector metadata{MakeExif(orientation, orientation % 2 == 0)};
      cv::imwriteWithMetadata(directory_ / name, MakeTestPattern(), {cv::IMAGE_METADATA_EXIF},
                              metadata);
      const cv::Mat image = DecodeImageFile(directory_ / name);
      ASSERT_EQ(image.size(), orientation > 4 ? cv::Size(64, 96) : cv::Size(96, 64));
      EXPECT_EQ(cv::norm(image, cv::imread(directory_ / name)), 0);
      const ImageHeader header = ReadImageHeader(directory_ / name);
      EXPECT_EQ(header.upright_size, image.size());
      EXPECT_EQ(header.orientation, orientation);
    }
  }
}

TEST_F(ImageFileTest, TreatsInvalidOrientationAsUpright) {
  for (const auto& exif : {MakeExif(0, true), MakeExif(9, false), std::vector<uint8_t>(12, 'x')}) {
    cv::imwriteWithMetadata(directory_ / "a.jpg", MakeTestPattern(), {cv::IMAGE_METADATA_EXIF},
                            std::vector<std::vector<uint8_t>>{exif});
    EXPECT_TRUE(MatchesTestPattern(DecodeImageFile(directory_ / "a.jpg")));
  }
}

TEST_F(ImageFileTest, ReadsAlphaDepthAndOtherFormats) {
  cv::imwrite(directory_ / "progressive.JPG", MakeTestPattern(), {cv::IMWRITE_JPEG_PROGRESSIVE, 1});
  fs::copy_file(directory_ / "color_pattern.png", directory_ / "-really a png %d:é.jpg");
  for (const fs::path& path :
       {RunFfmpeg("alpha.png", "-i color_pattern.png -pix_fmt rgba"),
        RunFfmpeg("deep.png", "-i color_pattern.png -pix_fmt rgb48be"),
        RunFfmpeg("deep.tif", "-i color_pattern.png -pix_fmt rgb48le"),
        RunFfmpeg("a.bmp", "-i color_pattern.png"),
        RunFfmpeg("a.avif", "-i color_pattern.png -pix_fmt yuv420p -cpu-used 8"),
        directory_ / "progressive.JPG", directory_ / "-really a png %d:é.jpg"}) {
    EXPECT_TRUE(IsImageFile(path)) << path;
    EXPECT_TRUE(MatchesTestPattern(DecodeImageFile(path))) << path;
    EXPECT_EQ(ReadImageHeader(path).upright_size, cv::Size(96, 64)) << path;
  }
}

TEST_F(ImageFileTest, ReadsGrayAsThreeEqualChannels) {
  cv::imwrite(directory_ / "a.png", cv::Mat1w(8, 8, 100 * 257));
  cv::imwrite(directory_ / "a.jpg", cv::Mat1b(8, 8, 100));
  for (const char* name : {"a.png", "a.jpg"}) {
    EXPECT_EQ(cv::norm(DecodeImageFile(directory_ / name), cv::Mat3b(8, 8, {100, 100, 100})), 0);
  }
}

TEST_F(ImageFileTest, ReadsHeicAtFullSizeAndUpright) {
  EXPECT_TRUE(MatchesTestPattern(DecodeImageFile(GetFixturePath("odd.heic")), {97, 65}));
  EXPECT_TRUE(MatchesTestPattern(DecodeImageFile(GetFixturePath("tiled.heic")), {100, 150}));
  const ImageHeader header = ReadImageHeader(GetFixturePath("tiled.heic"));
  EXPECT_EQ(header.upright_size, cv::Size(100, 150));
  EXPECT_EQ(header.orientation, 6);
}

TEST_F(ImageFileTest, DecodesAtLeastMinSize) {
  WriteFileAtomically(directory_ / "a.jpg", EncodeJpeg(MakeTestPattern({800, 400})));
  const EncodedImage file(directory_ / "a.jpg");
  EXPECT_TRUE(MatchesTestPattern(file.DecodePixels(cv::Size(200, 100)), {200, 100}));
  EXPECT_TRUE(MatchesTestPattern(file.DecodePixels(cv::Size(200, 101)), {400, 200}));
  EXPECT_TRUE(MatchesTestPattern(file.DecodePixels(cv::Size(900, 10)), {800, 400}));
}

TEST_F(ImageFileTest, RejectsFileTruncatedAtAnyOffset) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);  // As the program does.
  cv::Mat3b noise(64, 64);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  for (const std::string& file_bytes :
       {EncodeJpeg(noise), ReadFile(directory_ / "color_pattern.png"),
        ReadFile(GetFixturePath("odd.heic"))}) {
    for (size_t length = 0; length < file_bytes.size() * 9 / 10; length += 1 + length / 4) {
      WriteFileAtomically(directory_ / "cut.jpg", file_bytes.substr(0, length));
      testing::internal::CaptureStderr();
      EXPECT_THAT(GetInputErrorMessage([&] { return DecodeImageFile(directory_ / "cut.jpg"); }),
                  HasSubstr("cut.jpg: "))
          << length;
      EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << length;
    }
  }
}

TEST_F(ImageFileTest, RejectsOversizedImageBeforeDecoding) {
  std::string bytes = EncodeJpeg(MakeTestPattern());
  bytes.replace(bytes.find("\xFF\xC0") + 5, 4, "\x7F\xFF\x7F\xFF");
  WriteFileAtomically(directory_ / "a.jpg", bytes);
  EXPECT_THAT(GetInputErrorMessage([&] { return DecodeImageFile(directory_ / "a.jpg"); }),
              HasSubstr("32767x32767 pixels are past the limit of 250 megapixels"));
}

TEST_F(ImageFileTest, ListsOnlyImagesInNaturalOrder) {
  for (const char* name : {"frame10.jpg", "Frame2.JPG", "frame009.heic", ".DS_Store",
                           "._frame1.jpg", "Thumbs.db", "frame2.txt", "directory.jpg/inner.jpg"}) {
    WriteFileAtomically(directory_ / name, "x");
  }
  EXPECT_THAT(ListImageFiles(directory_.GetPath()),
              testing::ElementsAre(directory_ / "color_pattern.png", directory_ / "Frame2.JPG",
                                   directory_ / "frame009.heic", directory_ / "frame10.jpg"));
}

}  // namespace
}  // namespace vinea
