#include "vinea/survey/sheet_number_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "vinea/dataset/localized_number.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

struct NumberRule {
  SheetColumn column;
  // May follow the number.
  std::string_view unit;
  double min_value;
  double max_value;
  bool is_integer = false;
};
constexpr std::array<NumberRule, 9> kRules = {{{kLengthColumn, "m", 0.01, 10'000},
                                               {kHandCountColumn, "", 0, 1'000'000, true},
                                               {kMassColumn, "g", 1, 20'000},
                                               {kBlockLengthColumn, "m", 0.01, 10'000'000},
                                               {kStartColumn, "s", 0, 100'000},
                                               {kEndColumn, "s", 0, 100'000},
                                               {kAreaColumn, "ha", 0.0001, 900},
                                               {kRowSpacingColumn, "m", 0.3, 20},
                                               {kVineSpacingColumn, "m", 0.1, 20}}};

std::string StripUnit(const std::string& cell, const NumberRule& rule) {
  std::string text = ToLowerCase(cell);
  if (text.ends_with(rule.unit)) text.resize(text.size() - rule.unit.size());
  return std::string(TrimWhitespace(text));
}

// Sums numbers in base 60, such as degrees, minutes and seconds, in the unit of the first. Only
// the last may have decimals.
std::optional<double> ParseSexagesimal(std::string text,
                                       std::initializer_list<std::string_view> separators) {
  for (const std::string_view separator : separators) {
    for (size_t index = 0; (index = text.find(separator)) != std::string::npos;)
      text.replace(index, separator.size(), " ");
  }
  std::optional<double> sum;
  double unit = 1;
  for (const auto part : std::views::split(text, ' ')) {
    if (part.empty()) continue;
    const std::optional<double> value = ParseNumber(std::string_view(part));
    if (!value || std::signbit(*value) ||
        (sum && (*value >= 60 || std::string_view(text.data(), part.data()).find_first_of(".,") !=
                                     std::string::npos)))
      return std::nullopt;
    sum = sum.value_or(0) + *value * unit;
    unit /= 60;
  }
  return sum;
}

// Decimal degrees, or degrees, minutes and seconds, with a sign or a hemisphere's letter.
SheetNumberParser::ParseResult ParseCoordinate(const std::string& cell, SheetColumn column) {
  const bool is_latitude = column == kLatitudeColumn;
  std::string text = ToLowerCase(cell.substr(cell.starts_with('\'') ? 1 : 0));
  const auto strip_mark = [&](std::string_view mark, bool may_follow) {
    const size_t size = text.size();
    if (text.starts_with(mark))
      text.erase(0, mark.size());
    else if (may_follow && text.ends_with(mark))
      text.resize(size - mark.size());
    return text.size() != size;
  };
  const bool is_negative = !strip_mark(is_latitude ? "n" : "e", true) && !strip_mark("+", false) &&
                           (strip_mark(is_latitude ? "s" : "w", true) || strip_mark("-", false) ||
                            strip_mark("\u2212", false));
  const std::optional<double> degrees =
      ParseSexagesimal(text, {"\u00B0", "\u2032", "\u2033", "'", "\""});
  const int limit = is_latitude ? 90 : 180;
  if (degrees && *degrees <= limit) return {is_negative ? -*degrees : *degrees};
  return {.error_message = fmt::format("{} is {:?}, but must be in degrees, from -{} to {}",
                                       kSheetColumns[column], cell.substr(0, 40), limit, limit)};
}

}  // namespace

bool IsBlankCell(const std::string& cell) {
  constexpr std::array<std::string_view, 8> kBlanks = {"",   "-",   "\u2013", "\u2014",
                                                       "na", "n/a", "null",   "none"};
  return std::ranges::count(kBlanks, ToLowerCase(cell)) > 0;
}

SheetNumberParser::SheetNumberParser(const SheetTable& table) : separator_(table.separator) {
  std::set<char> marks;
  for (const SheetTable::Row& row : table.rows) {
    for (const NumberRule& rule : kRules) {
      if (row.types[rule.column] != CellType::kText) continue;
      const std::string text = StripUnit(row.cells[rule.column], rule);
      const size_t mark = text.find_last_of(".,");
      if (mark == std::string::npos || ParseLocalizedNumber(text).empty()) continue;
      if (text.size() - mark != 4) {
        marks.insert(text[mark]);
      } else if (text[mark] == '.' && !text.ends_with("000")) {
        has_three_decimals_[rule.column] = true;
      }
    }
  }
  if (marks.size() == 1) decimal_mark_ = *marks.begin();
}

std::optional<double> SheetNumberParser::ResolveAmbiguity(
    const std::string& cell, SheetColumn column, const std::vector<double>& candidates) const {
  if (candidates.size() == 1) return candidates[0];
  const char mark = cell.contains('.') ? '.' : ',';
  // Programs write 1.000 for one, and people for a thousand, whatever the rest of the sheet does.
  if (cell.contains(".000") && !has_three_decimals_[column]) return std::nullopt;
  if (decimal_mark_ != 0) return candidates[mark == decimal_mark_ ? 0 : 1];
  // In a comma-separated file, a point is a decimal mark.
  return mark == '.' && separator_ == ',' ? std::optional(candidates[0]) : std::nullopt;
}

SheetNumberParser::ParseResult SheetNumberParser::ParseCell(const SheetTable::Row& row,
                                                            SheetColumn column) const {
  const std::string& cell = row.cells[column];
  if (IsBlankCell(cell)) return {};
  if (column == kLatitudeColumn || column == kLongitudeColumn) return ParseCoordinate(cell, column);
  // Minutes and seconds, as a video player shows them.
  if ((column == kStartColumn || column == kEndColumn) && std::ranges::count(cell, ':') == 1) {
    if (const auto minutes = ParseSexagesimal(cell, {":"}))
      return {std::round(*minutes * 60'000) / 1000};
  }
  const NumberRule& rule = *std::ranges::find(kRules, column, &NumberRule::column);
  std::vector<double> candidates = ParseLocalizedNumber(StripUnit(cell, rule));
  // The first candidate treats the point as a decimal mark.
  if (row.types[column] == CellType::kNumber && candidates.size() > 1) candidates.resize(1);
  std::erase_if(candidates, [&](double value) {
    return value < rule.min_value || value > rule.max_value ||
           (rule.is_integer && value != std::floor(value));
  });
  if (candidates.empty()) {
    return {.error_message =
                fmt::format("{} is {:?}, but must be a {} from {} to {}", kSheetColumns[column],
                            cell.substr(0, 40), rule.is_integer ? "whole number" : "number",
                            rule.min_value, rule.max_value)};
  }
  if (const std::optional<double> value = ResolveAmbiguity(cell, column, candidates))
    return {value};
  // A fourth decimal digit makes the number unambiguous.
  const bool has_three_decimals = std::fmod(candidates[1], 10) != 0;
  return {.error_message =
              fmt::format("{} is {}, which is ambiguous. Write {} or {}{}", kSheetColumns[column],
                          cell, candidates[1], candidates[0], has_three_decimals ? "0" : "")};
}

}  // namespace vinea
