#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "vinea/dataset/csv_row.h"

namespace vinea {

enum SheetColumn : uint8_t {
  kBlockColumn,
  kRowColumn,
  kVideoColumn,
  kLengthColumn,
  kHandCountColumn,
  kMassColumn,
  kBlockLengthColumn,
  kStretchColumn,
  kSideColumn,
  kStartColumn,
  kEndColumn,
  kAreaColumn,
  kRowSpacingColumn,
  kVineSpacingColumn,
  kDateColumn,
  kLatitudeColumn,
  kLongitudeColumn,
  kFarmColumn,
};
inline constexpr std::array<std::string_view, 18> kSheetColumns = {
    "block",   "row",      "video",     "length_m", "hand_count", "bunch_g",       "block_length_m",
    "stretch", "side",     "start_s",   "end_s",    "area_ha",    "row_spacing_m", "vine_spacing_m",
    "date",    "latitude", "longitude", "farm"};

// A survey sheet's unparsed cells, arranged by SheetColumn.
struct SheetTable {
  struct Row {
    int line = 0;
    std::array<std::string, kSheetColumns.size()> cells;
    std::array<CellType, kSheetColumns.size()> types{};
    // Of a CSV file, in the order of `unknown_columns`.
    std::vector<std::string> unknown_cells;
    // Empty if the row is well-formed.
    std::string error_message;
  };
  // Without empty rows, comments, units, totals and repeats of the header.
  std::vector<Row> rows;
  // 0 for a workbook.
  char separator = ',';
  // Headings that are none of kSheetColumns.
  std::vector<std::string> unknown_columns;
  // The workbook counts days from 1904, not 1900.
  bool has_1904_epoch = false;
};

// Reads a CSV file or an .xlsx workbook, and finds the header below any title. Throws InputError if
// there is none, or it lacks a column.
[[nodiscard]] SheetTable ReadSheetTable(const std::filesystem::path& file);

}  // namespace vinea
