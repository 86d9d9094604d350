#include <fmt/format.h>
#include <gmock/gmock.h>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/dataset/zip.h"
#include "vinea/survey/sheet.h"

namespace vinea {
namespace {

using testing::HasSubstr;

std::string MakeTextCell(std::string_view text) {
  return fmt::format(R"(<c t="inlineStr"><is><t>{}</t></is></c>)", text);
}

std::string MakeNumberCell(std::string_view number) {
  return fmt::format("<c><v>{}</v></c>", number);
}

// The header is on row 3, below a title.
std::string MakeWorksheet(std::string_view rows, std::string_view merge_cells = "") {
  std::string header;
  for (const char* name : {"Block", "video", "length_m", "block_length_m", "hand_count"}) {
    header += MakeTextCell(name);
  }
  return fmt::format(R"(<worksheet><sheetData><row>{}</row><row r="3">{}</row>{}</sheetData>)"
                     "<mergeCells>{}</mergeCells></worksheet>",
                     MakeTextCell("Harvest"), header, rows, merge_cells);
}

// Block A and a.mp4, then `cells`.
std::string MakeRow(const std::string& cells) {
  return "<row>" + MakeTextCell("A") + MakeTextCell("a.mp4") + cells + "</row>";
}

class WorkbookTest : public testing::Test {
 protected:
  // Returns the values of each line, or the error message.
  std::string DescribeWorkbook(const std::string& worksheet,
                               const std::string& other_worksheet = "<worksheet/>",
                               const char* other_state = "visible") {
    // As after reordering tabs: neither sheetId nor the position gives the part's name.
    WriteFileAtomically(directory_ / "parts/xl/workbook.xml", fmt::format(R"(<x:workbook><x:sheets>
          <x:sheet name="Notes" sheetId="1" state="{}" r:id="a"/>
          <x:sheet name="Survey" sheetId="7" r:id="b"/></x:sheets></x:workbook>)",
                                                                          other_state));
    WriteFileAtomically(directory_ / "parts/xl/_rels/workbook.xml.rels", R"(<Relationships>
        <Relationship Id="a" Target="worksheets/sheet2.xml"/>
        <Relationship Id="b" Target="/xl/worksheets/sheet1.xml"/>
        <Relationship Id="c" Type="relationships/sharedStrings" Target="sharedStrings.xml"/>
        </Relationships>)");
    WriteFileAtomically(directory_ / "parts/xl/sharedStrings.xml",
                        "<sst><si><t>b.mp4</t></si><si><r><t>Côte</t></r><r><t> </t></r>"
                        "<r><t>&amp; Co</t></r><rPh><t>kot</t></rPh></si></sst>");
    WriteFileAtomically(directory_ / "parts/xl/worksheets/sheet1.xml", worksheet);
    WriteFileAtomically(directory_ / "parts/xl/worksheets/sheet2.xml", other_worksheet);
    CreateZip(directory_ / "parts", directory_ / "book.XLSX");
    return DescribeFile("book.XLSX");
  }

  std::string DescribeFile(const char* name) {
    for (const char* video : {"a.mp4", "b.mp4"}) WriteFileAtomically(directory_ / video, "");
    try {
      const SurveySheet sheet = ReadSheet(directory_ / name);
      std::string description;
      for (const SurveySheet::Line& line : sheet.lines) {
        const Block& block = sheet.blocks[line.block];
        const FilmedStretch& pass = sheet.At(line);
        description += fmt::format("{}: {} {} {} {} {}|", line.number, block.name, pass.video,
                                   pass.length_m, block.length_m, pass.hand_count.value_or(-1));
      }
      return description;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  ScopedTestDirectory directory_;
};

TEST_F(WorkbookTest, ReadsSharedStringsFormulasAndMergedCells) {
  const char* const rows = R"(
      <row r="4"><c r="A4" t="s"><v>1</v></c><c r="B4" t="str"><f>G4</f><v>a.mp4</v></c>
        <c r="C4"><v>1.1000000000000001</v></c><c r="D4"><f>20*100</f><v>2E3</v></c>
        <c r="E4" t="n"><v>80</v></c><c r="AB4" t="e"><v>#REF!</v></c></row>
      <row r="5"><c r="A5" s="2"/></row>
      <row r="6"><c r="B6" t="s"><v>0</v></c><c r="C6"><v>2.125</v></c></row>)";
  EXPECT_EQ(
      DescribeWorkbook(MakeWorksheet(rows, R"(<mergeCell ref="A4:A6"/><mergeCell ref="E4:E6"/>)")),
      "4: Côte & Co a.mp4 1.1 2000 80|6: Côte & Co b.mp4 2.125 2000 -1|");
}

TEST_F(WorkbookTest, KeepsTheDecimalMarksOfNumbersAndOfTextApart) {
  EXPECT_EQ(
      DescribeWorkbook(MakeWorksheet(MakeRow(MakeTextCell("2,5") + MakeNumberCell("120.125")))),
      "4: A a.mp4 2.5 120.125 -1|");
  EXPECT_THAT(
      DescribeWorkbook(MakeWorksheet(MakeRow(MakeNumberCell("0.5") + MakeTextCell("1.200")))),
      HasSubstr("line 4: block_length_m is 1.200, which is ambiguous"));
}

TEST_F(WorkbookTest, RejectsFormulaWithoutValidResult) {
  for (const char* cell : {"<c><f>40+40</f><v/></c>", R"(<c t="e"><v>#N/A</v></c>)"}) {
    EXPECT_THAT(
        DescribeWorkbook(MakeWorksheet(MakeRow(MakeNumberCell("1") + MakeNumberCell("9") + cell))),
        HasSubstr("line 4: hand_count is a formula without a valid result"));
  }
}

TEST_F(WorkbookTest, RejectsTwoVisibleSurveys) {
  const std::string worksheet = MakeWorksheet(MakeRow(MakeNumberCell("1") + MakeNumberCell("9")));
  EXPECT_THAT(DescribeWorkbook(worksheet, worksheet), HasSubstr(R"(["Notes", "Survey"])"));
  EXPECT_EQ(DescribeWorkbook(worksheet, worksheet, "hidden"), "4: A a.mp4 1 9 -1|");
}

TEST_F(WorkbookTest, ReportsCorruptPart) {
  EXPECT_THAT(DescribeWorkbook("<worksheet><sheetData>"), HasSubstr("sheet1.xml"));
  EXPECT_THAT(DescribeWorkbook(MakeWorksheet(MakeRow(R"(<c t="s"><v>2</v></c>)"))),
              HasSubstr("it has no string 2"));
  EXPECT_THAT(DescribeWorkbook(MakeWorksheet(MakeRow(R"(<c r="ZZZZ4"/>)"))),
              HasSubstr("is not a cell reference"));
  WriteFileAtomically(directory_ / "renamed.xlsx", "block,video,length_m,block_length_m\n");
  EXPECT_THAT(DescribeFile("renamed.xlsx"), HasSubstr("must be saved as .xlsx"));
}

}  // namespace
}  // namespace vinea
