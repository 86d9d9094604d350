#include "vinea/survey/sheet_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/csv_row.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/survey/sheet.h"
#include "vinea/survey/workbook.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxFileBytes = 10'000'000;
constexpr int kMaxTitleLineCount = 100;
constexpr size_t kMaxHeaderBytes = 100'000;

// "Length (m)" is length_m.
std::optional<size_t> FindColumn(std::string_view heading) {
  const auto normalize_name = [](std::string_view name) {
    std::string letters = ToLowerCase(std::string(name));
    std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
    return letters;
  };
  const auto* match = std::ranges::find(kSheetColumns, normalize_name(heading), normalize_name);
  if (match == kSheetColumns.end()) return std::nullopt;
  return match - kSheetColumns.begin();
}

bool IsHeader(const CsvRow& row) {
  return std::ranges::count_if(row.cells,
                               [](const auto& cell) { return FindColumn(cell).has_value(); }) >= 3;
}

// Removes the title lines from `text`, advances `line`, and returns the header's separator.
std::optional<char> SeekHeader(std::string_view& text, int& line) {
  for (; !text.empty() && line <= kMaxTitleLineCount; ++line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      std::string_view rest = text.substr(0, kMaxHeaderBytes);
      if (const CsvRow row = ConsumeCsvRow(rest, separator);
          !row.has_unclosed_quote && IsHeader(row)) {
        return separator;
      }
    }
    const size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return std::nullopt;
}

// The SheetColumn of each header cell.
std::vector<std::optional<size_t>> MapHeaderColumns(const CsvRow& header, const fs::path& file,
                                                    int line) {
  std::vector<std::optional<size_t>> columns;
  columns.reserve(header.cells.size());
  for (const std::string& heading : header.cells) columns.push_back(FindColumn(heading));
  std::vector<std::string> errors;
  for (size_t column = 0; column < kSheetColumns.size(); ++column) {
    const auto occurrence_count = std::ranges::count(columns, column);
    if (occurrence_count > 1) errors.push_back(fmt::format("has {} twice", kSheetColumns[column]));
  }
  const auto has_column = [&](size_t column) { return std::ranges::contains(columns, column); };
  for (const SheetColumn column : {kBlockColumn, kVideoColumn, kLengthColumn}) {
    if (!has_column(column)) errors.push_back(fmt::format("lacks {}", kSheetColumns[column]));
  }
  if (!has_column(kBlockLengthColumn) &&
      !(has_column(kAreaColumn) && has_column(kRowSpacingColumn))) {
    errors.emplace_back("lacks block_length_m, or area_ha with row_spacing_m");
  }
  if (!errors.empty()) {
    throw InputError("{}, line {}: the header {}. The columns are {}.", file.string(), line,
                     fmt::join(errors, ", and "), fmt::join(kSheetColumns, ", "));
  }
  return columns;
}

bool IsNonDataRow(const CsvRow& row) {
  const auto filled_count =
      std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  // A block may be named #3, so the space distinguishes a comment.
  const bool is_comment =
      row.cells[0].starts_with('#') &&
      (filled_count == 1 || (filled_count < 4 && row.cells[0].starts_with("# ")));
  return !row.has_unclosed_quote && (filled_count == 0 || is_comment || IsHeader(row));
}

// A row of totals, or of units under the header.
bool IsTotalsOrUnitsRow(const SheetTable::Row& row, bool is_first_row) {
  const auto is_total_label = [](const std::string& cell) {
    const std::string word = ToLowerCase(cell);
    return word.starts_with("total") || word == "sum";
  };
  const auto has_digit = [](const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos;
  };
  return row.error_message.empty() && row.cells[kVideoColumn].empty() &&
         (std::ranges::any_of(row.cells, is_total_label) ||
          (is_first_row && std::ranges::none_of(row.cells, has_digit)));
}

[[noreturn]] void ThrowMissingHeader(const fs::path& file) {
  throw InputError(
      "{}: has no header with the columns {}. `vinea survey --template FOLDER` writes one.",
      file.string(), fmt::join(kSheetColumns, ", "));
}

SheetTable MakeEmptyTable(const CsvRow& header, char separator) {
  SheetTable table{.separator = separator};
  for (const std::string& heading : header.cells) {
    if (!heading.empty() && !FindColumn(heading)) table.unknown_columns.push_back(heading);
  }
  return table;
}

SheetTable::Row& AppendRow(SheetTable& table, int line, const fs::path& file) {
  if (table.rows.size() == kMaxStretchCount) {
    throw InputError("{}: has over {} lines. Split the survey.", file.string(), kMaxStretchCount);
  }
  return table.rows.emplace_back(SheetTable::Row{.line = line});
}

// The non-empty cells, which is all that IsHeader(), MapHeaderColumns() and IsNonDataRow() need.
CsvRow ToCellRow(const std::map<size_t, WorkbookCell>& cells) {
  CsvRow row;
  for (const auto& [index, cell] : cells) row.cells.push_back(cell.text);
  return row;
}

// Returns nullopt if `worksheet` has no header.
std::optional<SheetTable> ReadWorksheetTable(const Worksheet& worksheet, const fs::path& file) {
  const auto header_row = std::ranges::find_if(
      worksheet.rows, [](const auto& row) { return IsHeader(ToCellRow(row.second)); });
  if (header_row == worksheet.rows.end()) return std::nullopt;
  const CsvRow header = ToCellRow(header_row->second);
  std::map<size_t, size_t> column_by_index;
  for (const auto& [heading, column] :
       std::views::zip(header_row->second, MapHeaderColumns(header, file, header_row->first))) {
    if (column) column_by_index[heading.first] = *column;
  }
  SheetTable table = MakeEmptyTable(header, 0);
  table.has_1904_epoch = worksheet.has_1904_epoch;
  for (const auto& [line, cells] :
       std::ranges::subrange(std::next(header_row), worksheet.rows.end())) {
    SheetTable::Row row{.line = line};
    for (const auto& [index, column] : column_by_index) {
      const auto cell = cells.find(index);
      // A measurement that spans several lines was made once.
      const bool is_measurement = column == kHandCountColumn || column == kMassColumn;
      if (cell == cells.end() || (is_measurement && cell->second.is_merge_copy)) continue;
      row.cells[column] = cell->second.text;
      row.types[column] = cell->second.type;
    }
    if (std::ranges::all_of(row.cells, &std::string::empty) || IsNonDataRow(ToCellRow(cells)) ||
        IsTotalsOrUnitsRow(row, table.rows.empty())) {
      continue;
    }
    if (auto* const error = std::ranges::find(row.types, CellType::kError);
        error != row.types.end()) {
      row.error_message = fmt::format(
          "{} is a formula without a valid result. Recalculate and save the workbook, or type the "
          "value",
          kSheetColumns[error - row.types.begin()]);
    }
    AppendRow(table, line, file) = std::move(row);
  }
  return table;
}

SheetTable ReadWorkbookTable(const fs::path& file) {
  std::optional<SheetTable> table;
  std::vector<std::string> worksheet_names;
  for (const Worksheet& worksheet : ReadWorkbook(file)) {
    if (std::optional<SheetTable> candidate = ReadWorksheetTable(worksheet, file)) {
      table = std::move(candidate);
      worksheet_names.push_back(worksheet.name);
    }
  }
  if (!table) ThrowMissingHeader(file);
  if (worksheet_names.size() > 1) {
    throw InputError(
        "{}: the worksheets {} each have a survey's header. Put the survey's lines on one, and "
        "hide or delete the others.",
        file.string(), worksheet_names);
  }
  return std::move(*table);
}

SheetTable ReadCsvTable(const fs::path& file) {
  const std::string contents = ReadText(file);
  std::string_view text = contents;
  int line = 1;
  const std::optional<char> separator = SeekHeader(text, line);
  if (!separator) ThrowMissingHeader(file);
  const CsvRow header = ConsumeCsvRow(text, *separator);
  const std::vector<std::optional<size_t>> columns = MapHeaderColumns(header, file, line);
  SheetTable table = MakeEmptyTable(header, *separator);

  // Rows with a trailing comma, or whose cells an unquoted decimal comma has shifted.
  std::vector<size_t> overlong_row_indices;
  bool has_regular_rows = false;
  const char* const extra_cells_error =
      "it has more cells than the header. Put quotes around a name or a number that holds a comma";
  for (line += header.lines; !text.empty();) {
    CsvRow row = ConsumeCsvRow(text, *separator);
    const int first_line = std::exchange(line, line + row.lines);
    if (IsNonDataRow(row)) continue;
    SheetTable::Row& table_row = AppendRow(table, first_line, file);
    const bool is_longer = row.cells.size() > columns.size();
    const bool may_be_shifted =
        *separator == ',' && is_longer && row.cells[columns.size() - 1].empty();
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (i < columns.size() && columns[i])
        table_row.cells[*columns[i]] = std::move(row.cells[i]);
      else if (i < columns.size() && !header.cells[i].empty())
        table_row.unknown_cells.push_back(std::move(row.cells[i]));
      else if (i >= columns.size() && !row.cells[i].empty())
        table_row.error_message = extra_cells_error;
    }
    if (row.has_unclosed_quote) table_row.error_message = "a quote is opened here and never closed";
    has_regular_rows = has_regular_rows || !is_longer;
    if (IsTotalsOrUnitsRow(table_row, table.rows.size() == 1)) {
      table.rows.pop_back();
    } else if (may_be_shifted) {
      overlong_row_indices.push_back(table.rows.size() - 1);
    }
  }
  // Trailing commas are on every line or none.
  if (has_regular_rows) {
    for (const size_t i : overlong_row_indices) table.rows[i].error_message = extra_cells_error;
  }
  return table;
}

}  // namespace

SheetTable ReadSheetTable(const fs::path& file) {
  std::error_code file_error;
  if (fs::is_directory(file, file_error)) {
    throw InputError("{}: is a directory. To list its videos in a new sheet, add --template.",
                     file.string());
  }
  const std::string extension = ToLowerCase(file.extension().string());
  if (extension == ".xls" || extension == ".ods" || extension == ".numbers") {
    throw InputError("{}: {} workbooks are not read. Save it as .xlsx, or as CSV in UTF-8.",
                     file.string(), extension);
  }
  if (fs::file_size(file, file_error) > kMaxFileBytes && !file_error) {
    throw InputError("{}: is over 10 MB, too large for a survey sheet.", file.string());
  }
  const bool is_workbook = extension == ".xlsx" || extension == ".xlsm";
  // ReadText() names the cause if the file is missing or unreadable.
  return is_workbook && !file_error ? ReadWorkbookTable(file) : ReadCsvTable(file);
}

}  // namespace vinea
