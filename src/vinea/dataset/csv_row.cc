#include "vinea/dataset/csv_row.h"

#include "vinea/dataset/text_row_reader.h"

namespace vinea {

std::string TrimUnicodeWhitespace(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    text = TrimWhitespace(text);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return std::string(text);
}

CsvRow ConsumeCsvRow(std::string_view& text, char separator) {
  CsvRow row{.cells = {""}, .lines = 1};
  bool is_cell_blank = true;
  while (!text.empty()) {
    const char character = text.front();
    text.remove_prefix(1);
    if (character == '\r' && text.starts_with('\n')) continue;
    const bool is_line_end = character == '\n' || character == '\r';
    if (row.has_unclosed_quote && character == '"' && text.starts_with('"')) {
      row.cells.back() += '"';
      text.remove_prefix(1);
    } else if (character == '"' && (row.has_unclosed_quote || is_cell_blank)) {
      row.has_unclosed_quote = !row.has_unclosed_quote;
      is_cell_blank = false;
    } else if (row.has_unclosed_quote || (character != separator && !is_line_end)) {
      row.cells.back() += is_line_end ? '\n' : character;
      row.lines += is_line_end ? 1 : 0;
      is_cell_blank = is_cell_blank && character == ' ';
    } else if (is_line_end) {
      break;
    } else {
      row.cells.emplace_back();
      is_cell_blank = true;
    }
  }
  for (std::string& cell : row.cells) cell = TrimUnicodeWhitespace(cell);
  return row;
}

std::string FormatTextCell(std::string_view text) {
  // Spreadsheets skip leading blanks before they look for a formula.
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula = first != std::string_view::npos && text.find_first_of("=+-@") == first;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

}  // namespace vinea
