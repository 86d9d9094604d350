#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

using Names = std::vector<std::string>;

class Yolo : public DatasetTest {
 protected:
  [[nodiscard]] std::vector<Annotation> ReadRows(std::string_view rows) const {
    WriteTestImage("images/a.jpg");
    WriteTestFile("labels/a.txt", rows);
    return ReadTestDataset("").images.at(0).annotations;
  }
};

TEST_F(Yolo, AcceptsFormattingVariants) {
  for (const char* rows :
       {"0 0.5 0.5 0.2 0.4", "\uFEFF0\t0.5\t0.5  0.2 0.4 \r\n\r\n", "0.0 .5 5e-1 0.2 0.4\r",
        "0 0.5 0.5 0.2 0.4\n0 0.50 0.5 0.2 0.4\n", "0 0,5 0,5 0,2 0,4", "0, 0.5, 0.5, 0.2, 0.4"}) {
    const std::vector<Annotation> annotations = ReadRows(rows);
    ASSERT_EQ(annotations.size(), 1) << rows;
    EXPECT_TRUE(AreBoxesNear(annotations[0].box, {80, 30, 40, 40})) << rows;
  }
}

TEST_F(Yolo, ClampsAndReadsScoresAndPolygons) {
  const auto annotations =
      ReadRows("0 0.95 0.05 0.2 0.2 0.75\n1 -0.01 0 0.5 0 0.5 1.02 0 1\n1 0 0 0.5 0 0 1 0.25\n");
  ASSERT_EQ(annotations.size(), 3);
  EXPECT_TRUE(AreBoxesNear(annotations[0].box, {170, 0, 30, 15}));
  EXPECT_EQ(annotations[0].score, 0.75);
  EXPECT_TRUE(AreBoxesNear(annotations[1].box, {0, 0, 100, 100}));
  EXPECT_EQ(GetAnnotationArea(annotations[1]), 100 * 100);
  EXPECT_EQ(annotations[2].score, 0.25);
}

TEST_F(Yolo, ErrorNamesLineAndCause) {
  WriteTestImage("images/a.jpg");
  WriteTestFile("classes.txt", "grape\n");
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0 100 50 40 40", "column 2 is 100, but YOLO needs a fraction"},
           {"0 0.5 nan 0.2 0.4", "column 3 holds \"nan\""},
           {"0 0.5 0.5 -0.01 0.4", "the box has a negative size"},
           {"0 0.5 0.5 0.2", "it has only 4 of the 5 columns"},
           {"1 0.5 0.5 0.2 0.4", "class 1 has no name"}}) {
    WriteTestFile("labels/a.txt", "0 0.5 0.5 0.2 0.4\r\n\r\n" + row);
    EXPECT_TRUE(FailsWithMessage("", "a.txt, line 3: " + cause));
  }
}

TEST_F(Yolo, ImageWithoutLabelsHasNoAnnotations) {
  for (const char* name : {"images/f10.JPG", "images/f2.jpg", "images/f3.jpg"})
    WriteTestImage(name);
  EXPECT_FALSE(IsDataset(directory_ / "images"));
  WriteTestFile("images/._f2.jpg", "litter");
  WriteTestFile("labels/f3.txt", "");
  WriteTestFile("labels/f10.txt", "0 0.5 0.5 0.2 0.4");
  const Dataset dataset = ReadTestDataset("");
  ASSERT_EQ(dataset.images.size(), 3);
  EXPECT_EQ(dataset.images[2].name, "f10.JPG");
  EXPECT_EQ(dataset.images[2].annotations.size(), 1);
  EXPECT_TRUE(dataset.images[0].annotations.empty() && dataset.images[1].annotations.empty());
}

TEST_F(Yolo, ReadsRoboflowYamlWithNamesAsListOrMap) {
  for (const std::string split : {"set/train", "set/valid", "train"}) {
    WriteTestImage(split + "/images/a.jpg");
    WriteTestFile(split + "/labels/a.txt", "1 0.5 0.5 0.2 0.4");
  }
  for (const char* yaml_suffix :
       {"names: ['leaf', 'grape']", "path: C:\\old\\set\nnames:\n  1: grape\n  0: leaf"}) {
    WriteTestFile(
        "set/data.yaml",
        fmt::format("train: ../train/images\nval: ../valid/images\ntest:\n{}", yaml_suffix));
    const Dataset dataset = ReadTestDataset("set/data.yaml");
    EXPECT_EQ(dataset.classes, (Names{"leaf", "grape"}));
    ASSERT_EQ(dataset.images.size(), 2);
    EXPECT_EQ(dataset.images[0].path, directory_ / "set/train/images/a.jpg");
    EXPECT_NE(dataset.images[0].name, dataset.images[1].name);
    EXPECT_EQ(ReadTestDataset("set", {.split = "val"}).images.size(), 1);
  }
  WriteTestFile("set/data.yaml", "names: [grape]\ntrain: nowhere");
  EXPECT_TRUE(FailsWithMessage("set", "data.yaml, line 2: there is no nowhere"));
}

TEST_F(Yolo, ReadsUpperCaseLabelFilesInSplitDirectories) {
  WriteTestImage("valid/a.JPG");
  WriteTestFile("valid/a.TXT", "0 0.5 0.5 0.2 0.4");
  const AnnotatedImage image = ReadTestDataset("").images.at(0);
  EXPECT_EQ(image.split, "valid");
  EXPECT_TRUE(AreBoxesNear(image.annotations.at(0).box, {80, 30, 40, 40}));
}

TEST_F(Yolo, ReadsWgisdLists) {
  WriteTestImage("data/a b.jpg");
  WriteTestFile("data/a b.txt", "0 0.5 0.5 0.2 0.4");
  WriteTestFile("train.txt",
                "\xEF\xBB\xBF"
                "a b\r\n\r\na b\r\n");
  const Dataset dataset = ReadTestDataset("train.txt");
  EXPECT_EQ(dataset.classes, Names{"grape"});
  ASSERT_EQ(dataset.images.size(), 1);
  EXPECT_EQ(dataset.images[0].annotations.size(), 1);
  WriteTestFile("train.txt", "a b\nc\n");
  EXPECT_TRUE(FailsWithMessage("train.txt", "train.txt, line 2: there is no image \"c\""));
}

TEST_F(Yolo, LabelsWithoutImagesUseKnownImageSizes) {
  WriteTestFile("obj.names", "grape\n");
  WriteTestFile("obj_train_data/a.b.txt", "0 0.5 0.5 0.2 0.4");
  EXPECT_TRUE(FailsWithMessage("", "a.b.txt: its image is missing"));
  const std::vector<AnnotatedImage> known = {{.name = "in/a.b.png", .size = {200, 100}}};
  EXPECT_TRUE(
      AreBoxesNear(ReadTestDataset("", {.known_images = known}).images.at(0).annotations.at(0).box,
                   {80, 30, 40, 40}));
}

}  // namespace
}  // namespace vinea
