#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vinea {

// Every cell of a CSV file is text. In a workbook, a number is locale-independent, and an error is
// a formula that failed or was never computed.
enum class CellType : uint8_t { kText, kNumber, kError };

// Also trims no-break spaces.
[[nodiscard]] std::string TrimUnicodeWhitespace(std::string_view text);

// One row of a CSV file.
struct CsvRow {
  // Without their quotes, and trimmed.
  std::vector<std::string> cells;
  // The number of file lines that it spans: more than one if a cell contains a line break.
  int lines = 0;
  bool has_unclosed_quote = false;
};

// Removes one row from the front of `text`.
[[nodiscard]] CsvRow ConsumeCsvRow(std::string_view& text, char separator);

// A CSV cell that a spreadsheet shows as text and never runs as a formula.
[[nodiscard]] std::string FormatTextCell(std::string_view text);

}  // namespace vinea
