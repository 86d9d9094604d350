#include "vinea/dataset/polygon.h"
#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

using XmlLabels = DatasetTest;

std::string MakeVocXml(std::string_view xmax) {
  return fmt::format(
      "\xEF\xBB\xBF<annotation><filename>old name.jpg</filename>\r\n<object><name> uva </name>"
      "<difficult>1</difficult><bndbox><xmin>1</xmin><ymin>2</ymin>\r\n<xmax>{}</xmax><ymax>6</"
      "ymax>"
      "</bndbox></object></annotation>",
      xmax);
}

TEST_F(XmlLabels, ReadsVocFileInImageDirectory) {
  WriteTestImage("a.jpg");
  WriteTestFile("a.xml", MakeVocXml("4.5"));
  const Dataset dataset = ReadTestDataset("");
  EXPECT_EQ(dataset.classes, std::vector<std::string>{"uva"});
  EXPECT_EQ(dataset.images.at(0).size, cv::Size(200, 100));
  EXPECT_EQ(dataset.images[0].annotations.at(0).box, Box(1, 2, 3.5, 4));
  EXPECT_TRUE(dataset.images[0].annotations[0].crowd);
}

TEST_F(XmlLabels, ErrorNamesLineAndCause) {
  WriteTestFile("Annotations/a.xml", MakeVocXml("nan"));
  EXPECT_TRUE(FailsWithMessage("", "a.xml, line 3: xmax holds \"nan\""));
  WriteTestFile("Annotations/a.xml", MakeVocXml("0"));
  EXPECT_TRUE(FailsWithMessage("", "a.xml, line 2: the box has a negative size"));
  WriteTestFile("Annotations/a.xml", MakeVocXml("<"));
  EXPECT_TRUE(FailsWithMessage("", "a.xml, line 3: the XML is corrupt"));
}

TEST_F(XmlLabels, ReadsCvatImages) {
  WriteTestFile("annotations.xml", R"(<annotations><image id="0" name="a.jpg" width="8" height="4">
    <box label="grape" xtl="2" ytl="1" xbr="6" ybr="3" rotation="90"/>
    <polygon label="grape" points="0,0;2,0;2,1;0,1" group_id="1"/>
    <mask label="grape" rle="1, 1, 1, 1" left="4" top="2" width="2" height="2" group_id="1"/>
    <points label="grape" points="1,1"/></image></annotations>)");
  const Dataset dataset = ReadTestDataset("");
  const std::vector<Annotation>& annotations = dataset.images.at(0).annotations;
  ASSERT_EQ(annotations.size(), 2);
  EXPECT_TRUE(AreBoxesNear(annotations[0].box, {3, 0, 2, 4}));
  EXPECT_EQ(annotations[1].mask,
            ComputeMaskUnion(FillBox({0, 0, 2, 1}, {8, 4}), FillBox({5, 2, 1, 2}, {8, 4})));
  EXPECT_EQ(dataset.warnings.size(), 1);
}

TEST_F(XmlLabels, ReadsCvatTracks) {
  WriteTestFile("annotations.xml", R"(<annotations><meta><task><size>4</size>
    <original_size><width>8</width><height>4</height></original_size></task></meta>
    <track id="0" label="grape"><box frame="1" xtl="2" ytl="1" xbr="6" ybr="3" outside="0"/>
    <box frame="2" xtl="2" ytl="1" xbr="6" ybr="3" outside="1"/></track></annotations>)");
  const Dataset dataset = ReadTestDataset("annotations.xml");
  ASSERT_EQ(dataset.images.size(), 4);
  EXPECT_EQ(dataset.images[1].frame, 2);
  EXPECT_EQ(dataset.images[1].annotations.at(0).track_id, 1);
  EXPECT_TRUE(dataset.images[2].annotations.empty());
}

}  // namespace
}  // namespace vinea
