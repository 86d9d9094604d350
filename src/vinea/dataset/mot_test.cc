#include "vinea/dataset/mot.h"

#include "vinea/dataset/testing.h"

namespace vinea {
namespace {

using Mot = DatasetTest;

TEST_F(Mot, AcceptsFormattingVariants) {
  for (const char* text :
       {"2,7,1.5,2,3,4", "\uFEFF2, 7.0, 1.5, 2, 3, 4,\r\n\r\n", "2\t7\t1.5\t2\t3\t4",
        "2;7;1,5;2;3;4\n;;;;;\n", "sep=;\nRow 3;;\nExported on 4 May 2026\n\n2;7;1,5;2;3;4",
        "frame,id,x,y,w,h\n2,7,1.5,2,3,4\n2,7,1.50,2,3,4\n"}) {
    WriteTestFile("gt.txt", text);
    const Dataset dataset = ReadTestDataset("gt.txt");
    ASSERT_EQ(dataset.images.size(), 2) << text;
    ASSERT_EQ(dataset.images[1].annotations.size(), 1) << text;
    EXPECT_EQ(dataset.images[1].annotations[0].box, Box(1.5, 2, 3, 4)) << text;
    EXPECT_EQ(dataset.images[1].annotations[0].track_id, 7) << text;
  }
}

TEST_F(Mot, ParsesLocalizedNumbers) {
  for (const char* text :
       {"1,7,\"1,100.25\",-2.5,3,4", "1,7,\"1100,25\",\"-2,5\",3,4", "1;7;1.100,25;-2,5;3;4",
        "1;7;1\u00A0100,25;\u22122,5;3;4", "1\t7\t1,100.25\t-2.5\t3\t4"}) {
    WriteTestFile("gt.txt", text);
    EXPECT_EQ(ReadMotRows(directory_ / "gt.txt").at(0).box, Box(1100.25, -2.5, 3, 4)) << text;
  }
}

TEST_F(Mot, ErrorNamesLineAndCause) {
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0,1,1,2,3,4", "the frame is 0"},
           {"1e9,1,1,2,3,4", "the frame is 1e9"},
           {"2,1,1,NaN,3,4", "column 4 holds \"NaN\""},
           {"2,1,\"1,100\",2,3,4", "column 3 holds \"1,100\", which may be 1.1 or 1100"},
           {"2,1,1,,3,4", "column 4 holds \"\""},
           {"2,1,1,2,-3,4", "the box has a negative size"},
           {"2,1,1,2", "it has only 4 of the 6 columns"}}) {
    WriteTestFile("gt.txt", "1,1,1,2,3,4\n" + row);
    EXPECT_TRUE(FailsWithMessage("gt.txt", "gt.txt, line 2: " + cause));
  }
}

TEST_F(Mot, RejectsWrongHeaderAndTitleOnlyFile) {
  for (const char* header : {"frame,id,x1,y1,x2,y2", "Frame,X,Y,W,H,Id", "id,frame,x,y,w,h"}) {
    WriteTestFile("gt.txt", std::string(header) + "\n1,1,1,2,3,4\n");
    EXPECT_TRUE(FailsWithMessage("gt.txt", "gt.txt, line 1: ")) << header;
  }
  WriteTestFile("gt.txt", "Error: no such video\n");
  EXPECT_THROW(static_cast<void>(ReadMotRows(directory_ / "gt.txt")), InputError);
}

TEST_F(Mot, ReadsEveryRowAsDetection) {
  WriteTestFile("det.txt", "3,-1,1,2,3,4,0.5\n1,-1,1,2,3,4,-1\n1,-1,5,2,3,4,0\n");
  const auto frames = ReadMotDetections(directory_ / "det.txt");
  ASSERT_EQ(frames.size(), 3);
  ASSERT_EQ(frames[0].size(), 2);
  EXPECT_EQ(frames[0][0].score, 1);
  EXPECT_TRUE(frames[1].empty());
  EXPECT_EQ(frames[2].at(0).score, 0.5);
}

TEST_F(Mot, WritesTracksInFrameOrder) {
  const std::vector<Track> tracks = {
      {.id = 2, .score = 0.5, .boxes = {{.frame = 1, .box = {1, 2, 3, 4.126}}, {.frame = 2}}},
      {.id = 1, .score = 1, .boxes = {{.frame = 2, .box = {5, 6, 7, 8}}}}};
  WriteMotTracks(tracks, directory_ / "tracks.txt");
  EXPECT_EQ(ReadFile(directory_ / "tracks.txt"),
            "1,2,1.00,2.00,3.00,4.13,0.5000,-1,-1,-1\n2,1,5.00,6.00,7.00,8.00,1.0000,-1,-1,-1\n"
            "2,2,0.00,0.00,0.00,0.00,0.5000,-1,-1,-1\n");
}

TEST_F(Mot, ReadsSequenceImagesClassesAndFlags) {
  WriteTestFile("row/seqinfo.ini", "[Sequence]\r\nname=north\r\nseqLength=3\r\n");
  WriteTestFile("row/gt/labels.txt", "leaf\ngrape\n");
  WriteTestFile("row/gt/gt.txt", "2,1,1,2,3,4,0,2,0.25\n");
  WriteTestImage("row/img1/000002.jpg");
  const Dataset dataset = ReadTestDataset("row");
  ASSERT_EQ(dataset.images.size(), 3);
  const AnnotatedImage& image = dataset.images[1];
  EXPECT_EQ(image.video, "north");
  EXPECT_EQ(image.size, cv::Size(200, 100));
  EXPECT_EQ(dataset.classes.at(image.annotations.at(0).category), "grape");
  EXPECT_TRUE(image.annotations[0].crowd);
  EXPECT_EQ(image.annotations[0].visibility, 0.25);
}

TEST_F(Mot, FindsFramesInLabelFileDirectory) {
  WriteTestFile("gt.txt", "2,1,1,2,3,4\n");
  WriteTestImage("f10.jpg");
  EXPECT_TRUE(ReadTestDataset("").images.at(0).path.empty());
  WriteTestImage("f9.jpg");
  EXPECT_EQ(ReadTestDataset("").images.at(1).name, "f10.jpg");
}

TEST_F(Mot, MergesSequenceDirectories) {
  WriteTestFile("a/gt.txt", "1,1,1,2,3,4,1,3,1\n");
  WriteTestFile("b/gt.txt", "1,1,1,2,3,4,1,1,1\n1,2,1,2,3,4,1,3,1\n");
  const Dataset dataset = ReadTestDataset("");
  ASSERT_EQ(dataset.images.size(), 2);
  EXPECT_NE(dataset.images[0].id, dataset.images[1].id);
  EXPECT_EQ(GetClassId(dataset, dataset.images[1].annotations.at(0).category), 1);
  EXPECT_EQ(dataset.images[1].annotations.at(1).category,
            dataset.images[0].annotations[0].category);
}

}  // namespace
}  // namespace vinea
