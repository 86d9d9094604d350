#include "vinea/dataset/polygon.h"
#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

class Coco : public DatasetTest {
 protected:
  // `fields` are on line 2, in the one annotation of an image of 8×4 px.
  void WriteAnnotation(std::string_view fields) const {
    WriteTestFile(
        "a.json",
        fmt::format("\xEF\xBB\xBF{{\"annotations\":[\r\n{{\"id\":0,\"image_id\":0,{}}}\r\n],{}}}",
                    fields,
                    R"("images":[{"id":0,"file_name":"in\\a.jpg","width":8,"height":4}],)"
                    R"("categories":[{"id":7,"name":"leaf"},{"id":0,"name":"grape"}])"));
  }

  [[nodiscard]] Annotation ReadAnnotation(std::string_view fields) const {
    WriteAnnotation(fields);
    return ReadTestDataset("a.json").images.at(0).annotations.at(0);
  }
};

TEST_F(Coco, ReadsIdsFromZeroAndBackslashes) {
  WriteTestImage("in/a.jpg", {8, 4});
  WriteAnnotation(
      R"("category_id":7,"bbox":[1,2.5,"3",1],"iscrowd":true,"segmentation":[],"score":null)");
  const Dataset dataset = ReadTestDataset("a.json");
  EXPECT_EQ(dataset.classes, (std::vector<std::string>{"grape", "leaf"}));
  EXPECT_EQ(dataset.images[0].path, directory_ / "in/a.jpg");
  const Annotation& annotation = dataset.images[0].annotations.at(0);
  EXPECT_EQ(annotation.box, Box(1, 2.5, 3, 1));
  EXPECT_EQ(annotation.category, 1);
  EXPECT_TRUE(annotation.crowd);
  EXPECT_FALSE(annotation.mask || annotation.score);
}

TEST_F(Coco, AllMaskEncodingsDecodeEqually) {
  for (const char* format :
       {"[[1,0,2,0,2,2,1,2],[1,1,2,1,2,2,1,2],[4,1,5,1,5,4,4,4]]",
        R"({"size":[4,8],"counts":[4,2,11,1,0,2,12]})", R"({"counts":"42;11","size":[4,8]})"}) {
    const Annotation annotation =
        ReadAnnotation(fmt::format(R"("category_id":0,"segmentation":{})", format));
    EXPECT_EQ(annotation.mask, (Mask{{8, 4}, {4, 2, 11, 3, 12}})) << format;
    EXPECT_EQ(annotation.box, Box(1, 0, 4, 4)) << format;
  }
}

TEST_F(Coco, CvatMasksAreNotCrowds) {
  const std::string mask =
      R"("category_id":0,"iscrowd":1,"segmentation":{"size":[4,8],"counts":[4,2,26]})";
  EXPECT_TRUE(ReadAnnotation(mask).crowd);
  const Annotation from_cvat =
      ReadAnnotation(mask + R"(,"attributes":{"occluded":false,"track_id":3})");
  EXPECT_FALSE(from_cvat.crowd);
  EXPECT_EQ(from_cvat.track_id, 3);
}

TEST_F(Coco, RemovesDuplicateAnnotations) {
  WriteAnnotation(
      R"("category_id":0,"bbox":[1,1,2,2]},{"id":0,"image_id":0,"category_id":0,"bbox":[1,1,2,2])");
  EXPECT_EQ(ReadTestDataset("a.json").images[0].annotations.size(), 1);
}

TEST_F(Coco, ErrorNamesLineAndCause) {
  for (const auto& [fields, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("category_id":0,"bbox":[1,NaN,2,2])", "\"bbox\" holds NaN"},
           {R"("category_id":0,"bbox":[1,1,-2,2])", "the box has a negative size"},
           {R"("category_id":0,"bbox":[1,1,2])", "\"bbox\" must be"},
           {R"("category_id":0,"bbox":"1 1 2 2")", "\"bbox\" does not have the type"},
           {R"("category_id":3,"bbox":[1,1,2,2])", "its category_id 3 is not among"},
           {R"("category_id":0)", "it has neither"},
           {R"("category_id":0,"segmentation":[[1,1,1e9,1,2,2]])", "the box reaches past"},
           {R"("category_id":0,"segmentation":{"size":[4,8],"counts":"42"})",
            "the mask is corrupt"},
           {R"("category_id":0,"segmentation":{"size":[8,4],"counts":[32]})", "its mask is 4×8"}}) {
    WriteAnnotation(fields);
    EXPECT_TRUE(FailsWithMessage("a.json", "a.json, line 2: entry 1 of annotations: " + cause));
  }
  WriteTestFile("a.json", "{\"images\":[\n{\"id\":1}");
  EXPECT_TRUE(FailsWithMessage("a.json", "corrupt or truncated"));
  WriteTestFile("a.json", R"({"info":{"format_version":2},"images":[]})");
  EXPECT_TRUE(FailsWithMessage("a.json", "newer vinea"));
}

TEST_F(Coco, AppliesExifOrientationToLabelsInStoredCoordinates) {
  WriteAnnotation(R"("category_id":0,"bbox":[1,0,3,1],"segmentation":[[1,0,4,0,4,1,1,1]])");
  for (const auto& [orientation, box] : std::vector<std::pair<char, Box>>{
           {5, {0, 1, 1, 3}}, {6, {3, 1, 1, 3}}, {7, {3, 4, 1, 3}}, {8, {0, 4, 1, 3}}}) {
    WriteTestImage("in/a.jpg", {8, 4}, orientation);
    const AnnotatedImage image = ReadTestDataset("a.json").images.at(0);
    EXPECT_EQ(image.size, cv::Size(4, 8));
    EXPECT_EQ(image.annotations.at(0).box, box);
    EXPECT_EQ(image.annotations.at(0).mask, FillBox(box, {4, 8}));
  }
  WriteTestImage("in/a.jpg", {4, 8}, 6);
  EXPECT_EQ(ReadTestDataset("a.json").images[0].annotations.at(0).box, Box(1, 0, 3, 1));
}

}  // namespace
}  // namespace vinea
