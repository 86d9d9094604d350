#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "vinea/survey/sheet_table.h"

namespace vinea {

// Whether `cell` is empty or a missing-value marker such as "n/a".
[[nodiscard]] bool IsBlankCell(const std::string& cell);

// Parses the numbers of one sheet. A cell such as "1,200" is ambiguous. Its column's range, or the
// decimal mark in the rest of the sheet, may resolve it.
class SheetNumberParser {
 public:
  explicit SheetNumberParser(const SheetTable& table);

  struct ParseResult {
    // nullopt if the cell is blank or invalid.
    std::optional<double> value;
    std::string error_message;
  };
  [[nodiscard]] ParseResult ParseCell(const SheetTable::Row& row, SheetColumn column) const;

 private:
  [[nodiscard]] std::optional<double> ResolveAmbiguity(const std::string& cell, SheetColumn column,
                                                       const std::vector<double>& candidates) const;

  char separator_;
  // 0 if the sheet does not show it, or uses both.
  char decimal_mark_ = 0;
  // Whether some cell of a column has a point and three decimals that are not all zeros.
  std::array<bool, kSheetColumns.size()> has_three_decimals_{};
};

}  // namespace vinea
