#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "vinea/survey/sheet_table.h"

namespace vinea {

// Such as "2026-09-14".
[[nodiscard]] std::string FormatIsoDate(std::chrono::year_month_day date);

// Returns the date of each of the table's rows, or nullopt if its cell is blank, invalid or
// ambiguous. The rest of the column may show whether 03/09/2026 has the day or the month first.
[[nodiscard]] std::vector<std::optional<std::chrono::year_month_day>> ParseSheetDates(
    const SheetTable& table);

}  // namespace vinea
