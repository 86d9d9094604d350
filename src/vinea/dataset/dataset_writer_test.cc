#include "vinea/dataset/dataset_writer.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "vinea/dataset/image_files.h"
#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

class DatasetWriterTest : public DatasetTest {
 protected:
  // The masks are random noise, so they have holes, many components and diagonal contacts.
  Dataset MakeRandomDataset(int seed, bool masks, bool scores) const {
    cv::RNG random(seed + 1);
    Dataset dataset{.classes = {"=1+1", "<b>é \"x\": y</b>", "no"}};
    const cv::Size size(random.uniform(8, 40), random.uniform(8, 40));
    WriteTestImage("source.jpg", size);
    for (int frame = 1; frame <= 3; ++frame) {
      AnnotatedImage image{.id = frame,
                           .name = fmt::format("-é %d.{}.jpg", frame),
                           .path = directory_ / "source.jpg",
                           .size = size,
                           .video = "row",
                           .frame = frame};
      for (int id = random.uniform(0, 5); id > 0; --id) {
        Annotation annotation{.box = {random.uniform(0.0, 4.0), random.uniform(0.0, 4.0),
                                      random.uniform(0.0, 4.0), random.uniform(0.0, 4.0)},
                              .category = random.uniform(0, 3),
                              .track_id = id,
                              .crowd = random.uniform(0, 5) == 0};
        if (scores) annotation.score = random.uniform(0.0, 1.0);
        if (masks) {
          cv::Mat noise(size, CV_8U);
          random.fill(noise, cv::RNG::UNIFORM, 0, 10);
          annotation.mask =
              EncodeMask(noise < random.uniform(0, 11), {random.uniform(-4, 4), id - 2}, size);
          if (ComputeMaskArea(*annotation.mask) > 0)
            annotation.box = ComputeMaskBounds(*annotation.mask);
        }
        image.annotations.push_back(annotation);
      }
      dataset.images.push_back(image);
    }
    return dataset;
  }

  void ExpectRoundTrips(LabelFormat format) const {
    for (int seed = 0; seed < 24; ++seed) {
      SCOPED_TRACE(seed);
      const bool for_cvat = seed % 3 == 0;
      const Dataset original = MakeRandomDataset(seed, seed % 2 == 0, seed % 4 < 2);
      const std::string name = std::to_string(seed);
      static_cast<void>(WriteDataset(original, directory_ / name, {format, for_cvat}));
      const Dataset restored = ReadTestDataset(for_cvat ? name + "/cvat.zip" : name);
      ASSERT_EQ(restored.classes, original.classes);
      ASSERT_EQ(restored.images.size(), original.images.size());
      for (size_t i = 0; i < original.images.size(); ++i) {
        ExpectAnnotationsPreserved(original.images[i], restored.images[i], format, for_cvat,
                                   seed % 4 < 2);
      }
    }
  }

  static void ExpectAnnotationsPreserved(AnnotatedImage original, const AnnotatedImage& restored,
                                         LabelFormat format, bool for_cvat, bool has_scores) {
    const bool coco = format == LabelFormat::kCoco;
    const bool yolo = format == LabelFormat::kYolo;
    const bool mot = format == LabelFormat::kMot;
    if (!for_cvat && (yolo || (mot && has_scores))) {
      std::erase_if(original.annotations,
                    [](const Annotation& annotation) { return annotation.crowd; });
    }
    EXPECT_EQ(restored.size, original.size);
    EXPECT_EQ(ReadFile(restored.path), ReadFile(original.path));
    EXPECT_TRUE(mot || restored.name == original.name) << restored.name;
    EXPECT_EQ(restored.frame, coco || mot ? original.frame : 0);
    ASSERT_EQ(restored.annotations.size(), original.annotations.size());
    for (size_t i = 0; i < original.annotations.size(); ++i) {
      const Annotation& expected = original.annotations[i];
      const Annotation& actual = restored.annotations[i];
      EXPECT_TRUE(AreBoxesNear(actual.box, expected.box,
                               yolo                          ? 0.01
                               : format == LabelFormat::kVoc ? 1e-12
                                                             : 0));
      EXPECT_EQ(actual.category, expected.category);
      EXPECT_EQ(actual.crowd, expected.crowd);
      EXPECT_EQ(actual.mask, coco || yolo ? expected.mask : std::nullopt);
      EXPECT_EQ(actual.track_id, coco || mot ? expected.track_id : std::nullopt);
      EXPECT_EQ(actual.score, coco || (mot && !for_cvat) ? expected.score : std::nullopt);
    }
  }
};

TEST_F(DatasetWriterTest, CocoRoundTripIsLossless) { ExpectRoundTrips(LabelFormat::kCoco); }
TEST_F(DatasetWriterTest, YoloRoundTripPreservesSupportedFields) {
  ExpectRoundTrips(LabelFormat::kYolo);
}
TEST_F(DatasetWriterTest, VocRoundTripPreservesSupportedFields) {
  ExpectRoundTrips(LabelFormat::kVoc);
}
TEST_F(DatasetWriterTest, MotRoundTripPreservesSupportedFields) {
  ExpectRoundTrips(LabelFormat::kMot);
}

TEST_F(DatasetWriterTest, WarnsAboutUnsupportedFields) {
  const Dataset dataset = MakeRandomDataset(1, true, true);
  const auto warnings = WriteDataset(dataset, directory_ / "voc", {LabelFormat::kVoc});
  ASSERT_EQ(warnings.size(), 3);
  EXPECT_TRUE(warnings[0].contains("no masks"));
  EXPECT_TRUE(WriteDataset(dataset, directory_ / "coco", {LabelFormat::kCoco}).empty());
}

TEST_F(DatasetWriterTest, FileNamesAreUniqueAndInsideOutputDirectory) {
  WriteTestImage("source.jpg", {200, 100}, 6);
  Dataset dataset{.classes = {"grape"}};
  for (const char* name : {"../../../a.jpg", "/a.jpg", "a.png"}) {
    dataset.images.push_back(
        {.name = name, .path = directory_ / "source.jpg", .size = {100, 200}, .split = "../.."});
  }
  static_cast<void>(WriteDataset(dataset, directory_ / "in/in/out", {LabelFormat::kCoco}));
  EXPECT_EQ(ListImagesRecursively(directory_ / "in").size(), 3);
  const Dataset restored = ReadTestDataset("in/in/out");
  ASSERT_EQ(restored.images.size(), 3);
  for (const AnnotatedImage& image : restored.images) {
    EXPECT_EQ(ReadImageHeader(image.path).orientation, 1);
    EXPECT_EQ(ReadImageHeader(image.path).upright_size, cv::Size(100, 200));
  }
}

}  // namespace
}  // namespace vinea
