#include "vinea/survey/sheet.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/dataset/csv_row.h"
#include "vinea/dataset/localized_number.h"
#include "vinea/survey/stretch_groups.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kHeader = "block,row,video,length_m,hand_count,bunch_g,block_length_m\n";

class SheetTest : public testing::Test {
 protected:
  SheetTest() {
    for (const char* name : {"a.mp4", "clips/b.mp4", "=1+1.mp4", "c, \"è\".mp4"}) {
      WriteFileAtomically(directory_ / name, "");
    }
  }

  SurveySheet ReadSheetText(const std::string& text) {
    WriteFileAtomically(directory_ / "sheet.csv", text);
    return ReadSheet(directory_ / "sheet.csv");
  }

  // Returns the values of each line, or the error message.
  std::string DescribeSheet(const std::string& text) {
    try {
      const SurveySheet sheet = ReadSheetText(text);
      std::string description;
      for (const SurveySheet::Line& line : sheet.lines) {
        const FilmedStretch& stretch = sheet.At(line);
        description +=
            fmt::format("{} {} {} {} {} {} {}|", sheet.blocks[line.block].name, stretch.row,
                        line.video_files[0].lexically_relative(directory_.GetPath()).string(),
                        stretch.length_m, stretch.hand_count.value_or(-1),
                        stretch.bunch_g.value_or(-1), sheet.blocks[line.block].length_m);
      }
      return description;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  ScopedTestDirectory directory_;
};

TEST_F(SheetTest, DerivesLengthOrAreaFromRowSpacing) {
  const std::string header =
      "block;video;length_m;Area (ha);row_spacing_m;vine_spacing_m;block_length_m\n";
  const SurveySheet sheet = ReadSheetText(
      header + "A;a.mp4;10;0,5 ha;2,5;0,8;\nB;clips/b.mp4;10;;3;;1000\nC;=1+1.mp4;10;;;;1000\n");
  EXPECT_EQ(sheet.blocks[0].length_m, 2000);
  EXPECT_EQ(sheet.blocks[0].vine_spacing_m, 0.8);
  EXPECT_EQ(sheet.blocks[1].area_ha, 0.3);
  EXPECT_FALSE(sheet.blocks[2].area_ha || sheet.blocks[2].vine_spacing_m);
  EXPECT_THAT(ReadSheetText(header + "A;a.mp4;10;1,2;2,5;;2000\n").warnings,
              ElementsAre(HasSubstr("make 0.5 ha")));
  EXPECT_THAT(DescribeSheet(header + "A;a.mp4;10;1;;;\n"),
              HasSubstr("nor area_ha with row_spacing_m"));
  EXPECT_THAT(DescribeSheet(header + "A;a.mp4;10;1;2;;\nA;clips/b.mp4;10;2;;;\n"),
              HasSubstr("two areas"));
}

TEST_F(SheetTest, ParsesCoordinateVariants) {
  const std::string start = "block;video;length_m;block_length_m;latitude;longitude\nA;a.mp4;1;9;";
  for (const char* cells : {"-33.925;18.5", "-33,925;+18,500", "33.925\u00B0 S;18.5\u00B0E",
                            "33\u00B055'30\"S;E 18 30", "\u221233.925;018.5"}) {
    const GeoPosition position =
        ReadSheetText(start + cells).blocks[0].stretches[0].position.value();
    EXPECT_NEAR(position.latitude, -33.925, 1e-9) << cells;
    EXPECT_NEAR(position.longitude, 18.5, 1e-9) << cells;
  }
  for (const char* cells : {"95;18", "-33 S;18", "18E;33", "33.9 18.5;1", "45123456;9"}) {
    EXPECT_THAT(DescribeSheet(start + cells), HasSubstr("must be in degrees")) << cells;
  }
  EXPECT_THAT(DescribeSheet(start + "45;"), HasSubstr("only one of latitude and longitude"));
}

TEST_F(SheetTest, ParsesDateVariants) {
  const auto read_dates = [&](const std::string& first, const std::string& second = "") {
    return ReadSheetText("block;video;length_m;block_length_m;date\nA;a.mp4;1;9;" + first +
                         "\nA;clips/b.mp4;1;9;" + second);
  };
  for (const char* cell : {"2026-09-14", "2026/9/14 08:30", "14/09/2026", "9/14/26", "14.9.2026",
                           "14-Sep-26", "September 14, 2026", "46279", "20260914"}) {
    EXPECT_EQ(read_dates(cell).blocks[0].stretches[0].date, "2026-09-14") << cell;
  }
  EXPECT_EQ(read_dates("03/09/2026", "14/09/2026").blocks[0].stretches[0].date, "2026-09-03");
  EXPECT_EQ(read_dates("03/09/2026", "03/14/2026").blocks[0].stretches[0].date, "2026-03-09");
  const SurveySheet ambiguous = read_dates("03/09/2026");
  EXPECT_EQ(ambiguous.blocks[0].stretches[0].date, "03/09/2026");
  EXPECT_THAT(ambiguous.warnings, ElementsAre(HasSubstr("ambiguous")));
}

TEST_F(SheetTest, AllowsDisjointStretchesOfOneVideo) {
  const std::string start =
      "block,video,length_m,block_length_m,start_s,end_s\nA,a.mp4,1,9,,1:05.5\nA,a.mp4,1,9,";
  const std::vector<FilmedStretch> stretches = ReadSheetText(start + "65.5 s,").blocks[0].stretches;
  ASSERT_EQ(stretches.size(), 2);
  EXPECT_EQ(stretches[0].end_s, 65.5);
  EXPECT_EQ(stretches[1].start_s, 65.5);
  EXPECT_THAT(DescribeSheet(start + "65,"), HasSubstr("do not overlap"));
  EXPECT_THAT(DescribeSheet(start + "70,68"), HasSubstr("end_s is 68, but must be greater"));
}

TEST_F(SheetTest, ParsesFormattingVariantsIdentically) {
  const std::string a = "North,1,a.mp4,12.5,80,182.5,1200\n";
  const std::string b = "North,2,clips/b.mp4,10,,,1200\n";
  const std::string european =
      "\xEF\xBB\xBFsep=;\r\nBlock;ROW;Video;Length (m);Hand count;Bunch_g;Block length m\r\n"
      "North;1;a.mp4;12,5;80;182,5;1 200\r\nnorth;2;clips\\b.mp4;10;;;1.200\r\n";
  const std::string tabbed =
      "video\tblock\trow\tnotes\tblock_length_m\tlength_m\tbunch_g\thand_count\r"
      "a.mp4\tNorth\t1\tsunny, dry\t\t12.5 m\t182.5g\t80.0\r"
      "clips/b.mp4\tNorth \t2\t\t1'200\t10\tn/a\t-";
  const std::vector<std::string> sheets = {
      kHeader + a + b,
      kHeader + a + b + a,
      kHeader + ",,,m,,g,m\n" + a + b + "Total,,,22.5,80,,\n",
      kHeader + a + "\uFF2EORTH,2,clips/b.mp4,10,,,\"1,200\"\n",
      kHeader + a + "\n,,,,,,\n# north end\n" + kHeader + b + "\n",
      "Harvest, the \"2026\n\n" + kHeader + a + b,
      european,
      tabbed,
      kHeader +
          "\"North\", \"1\", a.mp4, \"12,5\", 80, 182.500, \"1,200.00\"\nNorth,2,clips/b.mp4,10\n",
      kHeader + "North,1,a.mp4,12.5,80,182.5,1200,\nNorth,2,clips/b.mp4,10,,,,\n",
      kHeader + a + "North,2," + (directory_ / "clips/b.mp4").string() + ",10,,,1200\n"};
  for (const std::string& text : sheets) {
    EXPECT_EQ(DescribeSheet(text),
              "North 1 a.mp4 12.5 80 182.5 1200|North 2 clips/b.mp4 10 -1 -1 1200|")
        << text;
  }
}

TEST_F(SheetTest, PreservesSpecialCharactersInNames) {
  EXPECT_EQ(DescribeSheet(kHeader + "#3,\"'=1+1\",\"'=1+1.mp4\",1,0,,5\n" +
                          "<b>x</b>,5\" pipe,\"c, \"\"è\"\".mp4\",1,,,5\n"),
            "#3 =1+1 =1+1.mp4 1 0 -1 5|<b>x</b> 5\" pipe c, \"è\".mp4 1 -1 -1 5|");
}

TEST_F(SheetTest, DoesNotSplitBlockBySpellingVariants) {
  WriteFileAtomically(directory_ / "e\u0301.mp4", "");
  EXPECT_EQ(ReadSheetText(kHeader + "C\u00F4te,1,\u00E9.mp4,1,,,5\nCO\u0302TE,2,a.mp4,1,,,5")
                .blocks.size(),
            1);
  EXPECT_THAT(DescribeSheet(kHeader + "North 1,1,a.mp4,1,,,5\nnorth1.,2,clips,1,,,5"),
              HasSubstr("line 3: block \"north1.\" has the length of \"North 1\" on line 2"));
  EXPECT_EQ(ReadSheetText(kHeader + "1-11,1,a.mp4,1,,,5\n11-1,2,clips,1,,,5").blocks.size(), 2);
}

TEST_F(SheetTest, ListsEveryErrorWithLineNumber) {
  const std::string message = DescribeSheet("Title\n" + kHeader +
                                            "A,\"two\nlines\",gone.mp4,10,,,100\n"
                                            "A,2,a.mp4,0,7.5,0.2,200\n"
                                            "A,3,a.mp4,10,,,100\n"
                                            ",4,,,,,\n"
                                            "B,1,clips/b.mp4,12,5,,,\n"
                                            "C,1,=1+1.mp4,50,,,20\n"
                                            "Ch\xE2teau,1,clips,5,,,\n"
                                            "\"E,1");
  size_t offset = 0;
  for (const char* expected :
       {"14 problems", "line 3: the video", "gone.mp4 does not exist", "line 5: length_m is \"0\"",
        "line 5: hand_count is \"7.5\"", "line 5: bunch_g is \"0.2\"",
        "line 5: block \"A\" has two lengths: block_length_m is 200 here, and 100 on line 3",
        "line 6: a.mp4 is on line 5 too", "line 7: block is empty", "line 7: video is empty",
        "line 7: length_m is empty", "line 8: it has more cells", "line 9: block \"C\" has 50 m",
        "line 10: a name is not UTF-8", "has no block_length_m", "line 11: a quote"}) {
    offset = message.find(expected, offset);
    ASSERT_NE(offset, std::string::npos) << expected << "\n" << message;
  }
}

const std::string kSidesHeader =
    "block,row,video,length_m,hand_count,bunch_g,block_length_m,stretch,side\n";

TEST_F(SheetTest, GroupsTheSidesOfAStretchAndCountsItsLengthOnce) {
  const SurveySheet sheet = ReadSheetText(kSidesHeader +
                                          "A,1,a.mp4,10,80,180,20,Top,east\n"
                                          "A,2,clips,10,80,180,20,top,east\n"
                                          "A,1,clips/b.mp4,10,,180,20,top.,west\n");
  EXPECT_THAT(GroupByStretch(sheet.blocks[0]), ElementsAre(ElementsAre(0, 2), ElementsAre(1)));
  EXPECT_THAT(sheet.warnings, ElementsAre());
}

TEST_F(SheetTest, RejectsInconsistentSides) {
  const std::string message = DescribeSheet(
      kSidesHeader + "A,1,a.mp4,10,80,180,900,x,east\nA,1,clips,12,70,190,900,x,west");
  EXPECT_THAT(message, HasSubstr("line 3: length_m is 12 here, and 10 on line 2"));
  EXPECT_THAT(message, HasSubstr("line 3: hand_count is 70 here, and 80 on line 2"));
  EXPECT_THAT(message, HasSubstr("line 3: bunch_g is 190 here, and 180 on line 2"));
}

TEST_F(SheetTest, RejectsPairWithoutStretchName) {
  for (const std::string& text :
       {kHeader + "A,1,a.mp4,10,80,180,900\nA,1,clips,10,80,180,900",
        kHeader + "A,,a.mp4,10,80,,900\nA,,clips,10,80,,900",
        kSidesHeader + "A,1,a.mp4,10,80,180,900,x\nA,1,clips,10,80,180,900,n/a",
        kSidesHeader + "A,1,a.mp4,10,80,180,900,,east\nA,1,clips,10,,,900,,west"}) {
    EXPECT_THAT(DescribeSheet(text), testing::AllOf(HasSubstr("line 3: it has the block, row and"),
                                                    HasSubstr("add the columns stretch and side")));
  }
  for (const std::string& text :
       {kHeader + "A,1,a.mp4,10,,,900\nA,1,clips,10,,,900",
        kHeader + "A,1,a.mp4,10,80,180,900\nA,1,clips,10,81,180,900",
        kSidesHeader + "A,1,a.mp4,10,80,180,900,x\nA,1,clips,10,80,180,900,y"}) {
    EXPECT_EQ(GroupByStretch(ReadSheetText(text).blocks[0]).size(), 2) << text;
  }
}

TEST_F(SheetTest, ReadsSeveralChaptersInOneCell) {
  const auto read_files = [&](const std::string& cell) {
    return ReadSheetText(kHeader + "A,1,\"" + cell + "\",10,,,900").lines[0].video_files;
  };
  for (const char* separator : {";", "; ", " + ", "|", ", ", " ", "\r\n"}) {
    EXPECT_THAT(read_files(fmt::format("clips\\b.mp4{}a.mp4", separator)),
                ElementsAre(directory_ / "clips/b.mp4", directory_ / "a.mp4"));
  }
  EXPECT_THAT(read_files("a.mp4; =1+1.mp4"),
              ElementsAre(directory_ / "a.mp4", directory_ / "=1+1.mp4"));
  WriteFileAtomically(directory_ / "a.mp4; clips", "");
  EXPECT_THAT(read_files("a.mp4; clips"), ElementsAre(directory_ / "a.mp4; clips"));
}

TEST_F(SheetTest, RejectsMissingOrDuplicateChapter) {
  EXPECT_THAT(DescribeSheet(kHeader + "A,1,a.mp4; gone.mp4,10,,,900"),
              HasSubstr("/gone.mp4 does not exist"));
  EXPECT_THAT(DescribeSheet(kHeader + "A,1,a.mp4; ./a.mp4,10,,,900"), HasSubstr("a.mp4 twice"));
  EXPECT_THAT(DescribeSheet(kHeader + "A,1,a.mp4; clips/b.mp4,10,,,900\nA,1,clips/b.mp4,10,,,900"),
              HasSubstr("line 3: clips/b.mp4 is on line 2 too"));
}

TEST_F(SheetTest, RejectsOnlyAmbiguousNumbers) {
  for (const char* number : {"1.000", "\"1,000\""}) {
    EXPECT_THAT(DescribeSheet(kHeader + "A,1,a.mp4,1,,," + number),
                HasSubstr("which is ambiguous. Write 1000 or 1."));
  }
  EXPECT_THAT(DescribeSheet("block;video;length_m;block_length_m\nA;a.mp4;0,5;1.000"),
              HasSubstr("ambiguous"));
  EXPECT_THAT(DescribeSheet("block;video;length_m;block_length_m\nA;a.mp4;2.125;90"),
              HasSubstr("Write 2125 or 2.1250."));
  EXPECT_EQ(DescribeSheet(kHeader + "A,1,a.mp4,2.125,\"1,250\",\"182,333\",90\nA,2,clips,6.000"),
            "A 1 a.mp4 2.125 1250 182.333 90|A 2 clips 6 -1 -1 90|");
}

TEST_F(SheetTest, ReportsHeaderErrors) {
  EXPECT_THAT(DescribeSheet(""), HasSubstr("has no header"));
  EXPECT_THAT(DescribeSheet(kHeader), HasSubstr("has no stretch"));
  EXPECT_THAT(DescribeSheet("\nblock,row,row,video,length_ft,block_length_m\n"),
              HasSubstr("line 2: the header has row twice, and lacks length_m"));
  EXPECT_THAT(
      ReadSheetText("block,video,length_m,block_length_m,bunch_kg\nA,a.mp4,1,2,0.2").warnings,
      ElementsAre(HasSubstr("\"bunch_kg\"")));
}

TEST_F(SheetTest, RejectsSheetOverLineLimit) {
  std::string text = kHeader;
  for (int i = 0; i <= kMaxStretchCount; ++i) text += "A,1,a.mp4,1,,,5\n";
  EXPECT_THAT(DescribeSheet(text), HasSubstr("over 10000 lines"));
}

TEST(ParseLocalizedNumber, RequiresThreeDigitThousandsGroups) {
  EXPECT_THAT(ParseLocalizedNumber("1.000"), ElementsAre(1, 1000));
  EXPECT_THAT(ParseLocalizedNumber("0,125"), ElementsAre(0.125));
  EXPECT_THAT(ParseLocalizedNumber("1234.567"), ElementsAre(1234.567));
  EXPECT_THAT(ParseLocalizedNumber("1.200.000"), ElementsAre(1'200'000));
  EXPECT_THAT(ParseLocalizedNumber("12\u202F000,5"), ElementsAre(12'000.5));
  for (const char* text : {"", "1.2.3", "12 5", "1,20,000", "1.000.5", "nan", "10-12", "1e999"}) {
    EXPECT_THAT(ParseLocalizedNumber(text), ElementsAre()) << text;
  }
}

TEST(ConsumeCsvRow, RoundTripsQuotedCells) {
  std::mt19937 rng(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> cells(1 + rng() % 4);
    std::string text;
    for (std::string& cell : cells) {
      cell = "<";
      for (auto remaining = rng() % 6; remaining > 0; --remaining) cell += "\",;\n a"[rng() % 6];
      cell += '>';
      text += text.empty() ? "\"" : ",\"";
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      text += '"';
    }
    text += "\r\nnext";
    std::string_view rest = text;
    ASSERT_EQ(ConsumeCsvRow(rest, ',').cells, cells);
    ASSERT_EQ(rest, "next");
  }
}

}  // namespace
}  // namespace vinea
