#include "vinea/survey/workbook.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <pugixml.hpp>
#include <string_view>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/dataset/zip.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxUnpackedBytes = 100'000'000;
constexpr size_t kMaxColumnCount = 16'384;
constexpr int kMaxRowNumber = 1'048'576;

// Excel writes <row>, and the Open XML SDK <x:row>.
class NamespacePrefixRemover final : public pugi::xml_tree_walker {
 public:
  bool for_each(pugi::xml_node& node) override {
    RemovePrefix(node);
    for (pugi::xml_attribute attribute : node.attributes()) RemovePrefix(attribute);
    return true;
  }

 private:
  static void RemovePrefix(auto& item) {
    const std::string_view name = item.name();
    if (name.contains(':')) item.set_name(std::string(name.substr(name.find(':') + 1)).c_str());
  }
};

// Concatenates the runs of a rich-text string, without its phonetic guides.
std::string JoinTextRuns(pugi::xml_node string) {
  std::string text = string.child_value("t");
  for (const pugi::xml_node run : string.children("r")) text += run.child_value("t");
  return text;
}

class WorkbookReader {
 public:
  explicit WorkbookReader(fs::path file) : file_(std::move(file)) {
    try {
      directory_ = ExtractZip(file_);
    } catch (const InputError& error) {
      throw InputError("{}. A workbook must be saved as .xlsx, without a password.", error.what());
    }
  }

  std::vector<Worksheet> ReadWorksheets() {
    const pugi::xml_document relationships = LoadPart("_rels/workbook.xml.rels");
    std::map<std::string, std::string> part_by_id;
    for (const pugi::xml_node link : relationships.document_element().children("Relationship")) {
      const char* part = link.attribute("Target").value();
      part_by_id[link.attribute("Id").value()] = part;
      if (std::string_view(link.attribute("Type").value()).ends_with("/sharedStrings")) {
        const pugi::xml_document strings = LoadPart(part);
        for (const pugi::xml_node string : strings.document_element().children("si")) {
          shared_strings_.push_back(JoinTextRuns(string));
        }
      }
    }
    const pugi::xml_document workbook = LoadPart("workbook.xml");
    std::vector<Worksheet> worksheets;
    for (const pugi::xml_node entry : workbook.document_element().child("sheets").children()) {
      if (std::string_view(entry.attribute("state").as_string("visible")) != "visible") continue;
      const pugi::xml_document part = LoadPart(part_by_id[entry.attribute("id").value()]);
      Worksheet& worksheet = worksheets.emplace_back(entry.attribute("name").value());
      worksheet.has_1904_epoch =
          workbook.document_element().child("workbookPr").attribute("date1904").as_bool();
      ReadCells(part.document_element().child("sheetData"), worksheet);
      FillMergedRanges(part.document_element().child("mergeCells"), worksheet);
    }
    return worksheets;
  }

 private:
  [[noreturn]] void ThrowInvalid(std::string_view cause) const {
    throw InputError("{}: is not a valid workbook: {}. Save it again, as .xlsx or CSV.",
                     file_.string(), cause);
  }

  // Shared strings and merged ranges let a small file expand, so copies count too.
  void ConsumeBytes(uintmax_t byte_count) {
    unpacked_bytes_ += byte_count;
    if (unpacked_bytes_ <= kMaxUnpackedBytes) return;
    throw InputError("{}: unpacks to over 100 MB. Save the survey's worksheet alone.",
                     file_.string());
  }

  // `part` is absolute within the package, or relative to /xl.
  pugi::xml_document LoadPart(const std::string& part) {
    const fs::path name = (fs::path("/xl") / part).lexically_normal().relative_path();
    std::error_code error;
    const uintmax_t byte_count = fs::file_size(*directory_ / name, error);
    if (error) ThrowInvalid(fmt::format("{:?} is missing", name.string()));
    ConsumeBytes(byte_count);
    const std::string xml = ReadFile(*directory_ / name);
    pugi::xml_document document;
    const pugi::xml_parse_result result = document.load_buffer(
        xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
    if (!result) ThrowInvalid(fmt::format("{:?}: {}", name.string(), result.description()));
    NamespacePrefixRemover remover;
    document.traverse(remover);
    return document;
  }

  // "B7" is row 7, column 1.
  [[nodiscard]] std::pair<int, size_t> ParseReference(std::string_view reference) const {
    size_t column_number = 0;
    std::string_view digits = reference;
    while (!digits.empty() && digits[0] >= 'A' && digits[0] <= 'Z' &&
           column_number <= kMaxColumnCount) {
      column_number = 26 * column_number + (digits[0] - 'A' + 1);
      digits.remove_prefix(1);
    }
    int row = 0;
    std::from_chars(digits.begin(), digits.end(), row);
    if (row < 1 || row > kMaxRowNumber || column_number < 1 || column_number > kMaxColumnCount) {
      ThrowInvalid(fmt::format("{:?} is not a cell reference", reference.substr(0, 20)));
    }
    return {row, column_number - 1};
  }

  [[nodiscard]] WorkbookCell ReadCell(pugi::xml_node cell) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    const std::string value = cell.child_value("v");
    if (type == "inlineStr") return {JoinTextRuns(cell.child("is"))};
    if (type == "e") return {value, CellType::kError};
    if (value.empty()) {
      // A script can write a formula without its result. An empty text result has the type "str".
      const bool is_uncomputed = !cell.child("f").empty() && type != "str";
      return is_uncomputed ? WorkbookCell{"=", CellType::kError} : WorkbookCell{};
    }
    if (type == "b") return {value == "0" ? "FALSE" : "TRUE"};
    if (type == "s") {
      const size_t index = cell.child("v").text().as_ullong();
      if (index >= shared_strings_.size()) ThrowInvalid(fmt::format("it has no string {}", index));
      return {shared_strings_[index]};
    }
    const std::optional<double> number = type == "n" ? ParseNumber(value) : std::nullopt;
    // Spreadsheets store 17 digits and show 15, so 1.1 is stored as 1.1000000000000001.
    return number ? WorkbookCell{fmt::format("{:.15g}", *number), CellType::kNumber}
                  : WorkbookCell{value};
  }

  // References are optional: a row or a cell without one follows its predecessor.
  void ReadCells(pugi::xml_node sheet_data, Worksheet& worksheet) {
    int row_number = 0;
    for (const pugi::xml_node row : sheet_data.children("row")) {
      row_number = std::min(row.attribute("r").as_int(row_number + 1), kMaxRowNumber);
      size_t column = 0;
      for (const pugi::xml_node node : row.children("c")) {
        if (const pugi::xml_attribute reference = node.attribute("r")) {
          column = ParseReference(reference.value()).second;
        }
        WorkbookCell cell = ReadCell(node);
        ConsumeBytes(sizeof cell + cell.text.size());
        cell.text = TrimUnicodeWhitespace(cell.text);
        if (!cell.text.empty()) worksheet.rows[row_number][column] = std::move(cell);
        ++column;
      }
    }
  }

  void FillMergedRanges(pugi::xml_node merge_cells, Worksheet& worksheet) {
    for (const pugi::xml_node merge : merge_cells.children("mergeCell")) {
      const std::string_view range = merge.attribute("ref").value();
      const auto [top, column] = ParseReference(range);
      const int bottom = ParseReference(range.substr(range.find(':') + 1)).first;
      auto row = worksheet.rows.find(top);
      if (row == worksheet.rows.end() || !row->second.contains(column)) continue;
      WorkbookCell copy = row->second[column];
      copy.is_merge_copy = true;
      for (++row; row != worksheet.rows.end() && row->first <= bottom; ++row) {
        ConsumeBytes(sizeof copy + copy.text.size());
        row->second[column] = copy;
      }
    }
  }

  fs::path file_;
  std::shared_ptr<const fs::path> directory_;
  std::vector<std::string> shared_strings_;
  uintmax_t unpacked_bytes_ = 0;
};

}  // namespace

std::vector<Worksheet> ReadWorkbook(const fs::path& file) {
  return WorkbookReader(file).ReadWorksheets();
}

}  // namespace vinea
