#include "vinea/survey/sheet_dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

using Date = std::chrono::year_month_day;

std::optional<Date> ParseDate(std::string text, std::initializer_list<const char*> formats) {
  std::ranges::replace_if(text, [](char c) { return std::string_view("-/.,").contains(c); }, ' ');
  for (const char* format : formats) {
    std::tm time{};
    const char* rest = strptime(text.c_str(), format, &time);
    const Date date = std::chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
    // A time of day may follow.
    if (rest != nullptr && (*rest == 0 || *rest == ' ' || *rest == 'T') && date.ok() &&
        time.tm_year > 70) {
      return date;
    }
  }
  return std::nullopt;
}

std::optional<Date> ParseDayFirst(const std::string& text) {
  return ParseDate(text, {"%d %m %Y", "%d %m %y"});
}

std::optional<Date> ParseMonthFirst(const std::string& text) {
  // Only day-first locales use points.
  return text.contains('.') ? std::nullopt : ParseDate(text, {"%m %d %Y", "%m %d %y"});
}

// A workbook stores the number of days since its epoch.
std::optional<Date> ParseSerialDate(const std::string& text, bool has_1904_epoch) {
  using namespace std::chrono_literals;
  const double day_count = ParseNumber(text).value_or(0);
  if (day_count < 30'000 || day_count > 100'000) return std::nullopt;
  return std::chrono::sys_days(has_1904_epoch ? 1904y / 1 / 1 : 1899y / 12 / 30) +
         std::chrono::days(static_cast<int>(day_count));
}

}  // namespace

std::string FormatIsoDate(Date date) {
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::vector<std::optional<Date>> ParseSheetDates(const SheetTable& table) {
  bool has_day_first = false;
  bool has_month_first = false;
  for (const SheetTable::Row& row : table.rows) {
    const std::string& cell = row.cells[kDateColumn];
    has_day_first |= ParseDayFirst(cell) && !ParseMonthFirst(cell);
    has_month_first |= ParseMonthFirst(cell) && !ParseDayFirst(cell);
  }
  const auto parse_cell = [&](const std::string& cell) -> std::optional<Date> {
    if (const auto date = ParseSerialDate(cell, table.has_1904_epoch)) return date;
    if (const auto date =
            ParseDate(cell, {"%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%b %d %Y"})) {
      return date;
    }
    const std::optional<Date> day_first = ParseDayFirst(cell);
    const std::optional<Date> month_first = ParseMonthFirst(cell);
    if (!day_first || !month_first || day_first == month_first) {
      return day_first ? day_first : month_first;
    }
    if (has_day_first == has_month_first) return std::nullopt;
    return has_day_first ? day_first : month_first;
  };
  std::vector<std::optional<Date>> dates;
  dates.reserve(table.rows.size());
  for (const SheetTable::Row& row : table.rows) dates.push_back(parse_cell(row.cells[kDateColumn]));
  return dates;
}

}  // namespace vinea
