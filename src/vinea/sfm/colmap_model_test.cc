#include "vinea/sfm/colmap_model.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <opencv2/calib3d.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"

namespace vinea {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class ColmapModelTest : public testing::Test {
 protected:
  // Frames 1 and 2 are one submap, frame 3 has no pose, and frames 4 to 6 are another submap.
  void WriteBinary() {
    for (const int submap_index : {0, 0, -1, 1, 1, 1}) {
      const auto frame_index = static_cast<double>(written_.posed_frames.size());
      PosedFrame posed_frame{
          submap_index, {{640, 360}, 500, {0.01, 0}}, {.center = {frame_index, 1, 2}}};
      cv::Rodrigues(cv::Vec3d(0.1, frame_index, -0.2), posed_frame.pose.rotation);
      written_.posed_frames.push_back(submap_index < 0 ? std::nullopt : std::optional(posed_frame));
    }
    written_.points = {{0, {1, 2, 30}, {{1, {10, 20}}, {2, {11, 21}}}},
                       {1, {4, 5, 60}, {{4, {30, 40}}, {6, {31, 41}}}}};
    WriteColmapModels(
        written_, [](int frame) { return fmt::format("{}.jpg", frame); }, directory_.GetPath());
  }

  void WriteText(const std::string& camera, const std::string& images) {
    WriteFileAtomically(directory_ / "sparse/0/cameras.txt", "# Cameras\n7 " + camera + "\n");
    WriteFileAtomically(directory_ / "sparse/0/points3D.txt", "90 1 2 3.5 0 0 0 0.4 1 1\n");
    WriteFileAtomically(directory_ / "sparse/0/images.txt", images);
  }

  void ExpectInputError(const std::string& cause) {
    EXPECT_THAT([&] { static_cast<void>(ReadColmapModels(directory_.GetPath())); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  }

  ScopedTestDirectory directory_;
  Reconstruction written_;
};

TEST_F(ColmapModelTest, RoundTripsWithLargestSubmapFirst) {
  WriteBinary();
  const std::vector<ColmapModel> models = ReadColmapModels(directory_.GetPath());
  ASSERT_EQ(models.size(), 2);
  EXPECT_EQ(models[1].images.size(), 2);
  ASSERT_EQ(models[0].images.size(), 3);
  const ColmapModel::Image& image = models[0].images[2];
  EXPECT_EQ(image.name, "6.jpg");
  EXPECT_EQ(models[0].camera_sizes.at(image.camera), cv::Size(640, 360));
  EXPECT_LT(cv::norm(image.pose.rotation - written_.FindPosedFrame(6)->pose.rotation), 1e-9);
  EXPECT_LT(cv::norm(image.pose.center - cv::Vec3d(5, 1, 2)), 1e-9);
  EXPECT_EQ(image.features.at(0).pixel, cv::Point2f(31, 41));
  EXPECT_EQ(models[0].points.at(image.features.at(0).point), cv::Vec3d(4, 5, 60));
}

TEST_F(ColmapModelTest, RejectsEveryTruncationAndHandlesEveryCorruptByte) {
  WriteBinary();
  for (const char* name : {"cameras.bin", "images.bin", "points3D.bin"}) {
    const std::string file_bytes = ReadFile(directory_ / name);
    for (size_t i = 0; i < file_bytes.size(); ++i) {
      WriteFileAtomically(directory_ / name, file_bytes.substr(0, i));
      ExpectInputError(name);
      // Among these are counts of up to 2^63, which must not be allocated.
      WriteFileAtomically(directory_ / name, std::string(file_bytes).replace(i, 1, "\x7f"));
      try {
        EXPECT_EQ(ReadColmapModels(directory_.GetPath()).front().images.size(), 3);
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(".bin, byte "));
      }
    }
    WriteFileAtomically(directory_ / name, file_bytes);
  }
}

TEST_F(ColmapModelTest, ReadsTextWithAnyCameraModelAndAnImageWithoutPoints) {
  for (const char* camera :
       {"SIMPLE_PINHOLE 640 360 500 320 180", "PINHOLE 640 360 500 501 320 180",
        "RADIAL 640 360 500 320 180 0.1 0", "OPENCV_FISHEYE 640 360 500 500 320 180 0 0 0 0",
        "FULL_OPENCV 640 360 500 500 320 180 0 0 0 0 0 0 0 0"}) {
    WriteText(camera,
              "\xEF\xBB\xBF# Images\r\n2 1 0 0 0 0 0 0 7 a.png\r\n\r\n"
              "1 0 0 1 0 1 2 3 7 row 1, b.png\r\n5 6 -1 7.5 8 90\r\n");
    const ColmapModel model = ReadColmapModels(directory_.GetPath()).at(0);
    EXPECT_TRUE(model.images.at(0).features.empty());
    EXPECT_EQ(model.images.at(1).name, "row 1, b.png");
    EXPECT_EQ(model.images.at(1).pose.center, cv::Vec3d(1, -2, 3));
    ASSERT_EQ(model.images.at(1).features.size(), 1);
    EXPECT_EQ(model.images.at(1).features[0].pixel, cv::Point2f(7.5, 8));
  }
}

TEST_F(ColmapModelTest, ReportsCauseOfEachError) {
  ExpectInputError("not a directory with a COLMAP model");
  const std::string pinhole = "PINHOLE 640 360 500 500 320 180";
  WriteText("MIRROR 640 360 500", "");
  ExpectInputError("cameras.txt, line 2: the camera model \"MIRROR\"");
  WriteText("PINHOLE 640 360 500", "");
  ExpectInputError("4 parameters for PINHOLE");
  WriteText(pinhole, "1 1 0 0 0 0 0 0 8 a.png\n");
  ExpectInputError("no camera 8");
  WriteText(pinhole, "1 1 0 0 0 0 0 0 7 a.png\n1 2 91\n");
  ExpectInputError("images.txt, line 2: there is no point 91");
  WriteText(pinhole, "1 0 0 0 0 0 0 0 7 a.png\n");
  ExpectInputError("quaternion");
  std::filesystem::remove(directory_ / "sparse/0/points3D.txt");
  ExpectInputError("points3D.txt: cannot be read");
}

}  // namespace
}  // namespace vinea
