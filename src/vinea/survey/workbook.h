#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "vinea/dataset/csv_row.h"

namespace vinea {

struct WorkbookCell {
  std::string text;
  CellType type = CellType::kText;
  // A copy of the top cell of the vertically merged range that covers this one.
  bool is_merge_copy = false;
};

struct Worksheet {
  std::string name;
  // The non-empty cells, by row number from 1 and column index from 0.
  std::map<int, std::map<size_t, WorkbookCell>> rows;
  // Dates are numbers of days from 1904, not 1900.
  bool has_1904_epoch = false;
};

// The visible worksheets of an .xlsx file (SpreadsheetML, ECMA-376). A formula gives its saved
// result. Throws InputError if the file is not a workbook, or unpacks to over 100 MB of cells.
[[nodiscard]] std::vector<Worksheet> ReadWorkbook(const std::filesystem::path& file);

}  // namespace vinea
