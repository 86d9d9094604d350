#include "vinea/survey/sheet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/survey/name_matching.h"
#include "vinea/survey/sheet_dates.h"
#include "vinea/survey/sheet_number_parser.h"
#include "vinea/survey/sheet_table.h"
#include "vinea/survey/stretch_groups.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Row = SheetTable::Row;

// Stretches that cover a whole block overlap slightly, or have approximate lengths.
constexpr double kMaxFilmedFraction = 1.05;

// The columns with one value for each block, and their plurals for messages.
constexpr std::array<std::pair<SheetColumn, std::string_view>, 4> kBlockColumns = {
    {{kBlockLengthColumn, "lengths"},
     {kAreaColumn, "areas"},
     {kRowSpacingColumn, "row spacings"},
     {kVineSpacingColumn, "vine spacings"}}};

std::string FormatErrors(const fs::path& file, const SheetErrors& errors) {
  std::string text =
      fmt::format("{}: nothing was counted, because the sheet has {} {}:", file.string(),
                  errors.size(), errors.size() == 1 ? "problem" : "problems");
  for (const auto& [line, message] : errors) text += fmt::format("\n  line {}: {}.", line, message);
  return text;
}

// Removes the leading apostrophe that escapes a formula in a spreadsheet.
std::string UnescapeName(const std::string& cell) {
  return cell.starts_with('\'') && cell.find_first_of("=+-@") == 1 ? cell.substr(1) : cell;
}

std::string ReadOptionalName(const std::string& cell) {
  return IsBlankCell(cell) ? "" : UnescapeName(cell);
}

class SheetReader {
 public:
  explicit SheetReader(const fs::path& file)
      : table_(ReadSheetTable(file)),
        number_parser_(table_),
        dates_(ParseSheetDates(table_)),
        sheet_{.file = file} {}

  SurveySheet Read() && {
    if (table_.rows.empty()) {
      throw InputError("{}: has no stretch below its header.", sheet_.file.string());
    }
    for (const Row& row : table_.rows) {
      if (row.error_message.empty()) {
        AddRow(row);
      } else {
        errors_.emplace(row.line, row.error_message);
      }
    }
    for (const auto& [name, info] : blocks_) {
      const std::vector<StretchGroup> groups = GroupByStretch(sheet_.blocks[info.index]);
      DeriveDimensions(info);
      CheckLength(info, groups);
      CheckGroupsAgree(info, groups);
      CheckUnnamedPairs(info);
    }
    CheckNames();
    if (!errors_.empty()) throw SheetError(sheet_.file, errors_);
    for (const std::string& heading : table_.unknown_columns) {
      sheet_.warnings.push_back(fmt::format("{}: the column {:?} is not one that vinea reads.",
                                            sheet_.file.filename().string(), heading));
    }
    return std::move(sheet_);
  }

 private:
  struct BlockValue {
    std::optional<double> value;
    // 0 if every cell is blank.
    int line = 0;
  };
  struct BlockInfo {
    size_t index = 0;
    int first_line = 0;
    // By column, for kBlockColumns.
    std::array<BlockValue, kSheetColumns.size()> values;
    // One for each entry of Block::stretches.
    std::vector<int> line_numbers;
  };

  template <typename... Args>
  void AddError(int line, fmt::format_string<Args...> format, Args&&... args) {
    errors_.emplace(line, fmt::format(format, std::forward<Args>(args)...));
  }

  std::optional<double> ReadNumber(const Row& row, SheetColumn column) {
    auto [value, error_message] = number_parser_.ParseCell(row, column);
    if (!error_message.empty()) errors_.emplace(row.line, std::move(error_message));
    return value;
  }

  [[nodiscard]] std::optional<fs::path> FindFile(const std::string& cell) const {
    std::string posix_path = UnescapeName(cell);
    std::ranges::replace(posix_path, '\\', '/');
    std::error_code error;
    for (const std::string& name : {cell, UnescapeName(cell), posix_path}) {
      for (const std::string& variant : ListUnicodeVariants(name)) {
        fs::path file = sheet_.file.parent_path() / variant;
        if (fs::exists(file, error)) return file;
      }
    }
    return std::nullopt;
  }

  // The names in a video cell. Any separator can be part of a file's name too, so the split with
  // the fewest missing files wins, and the whole cell comes first.
  [[nodiscard]] std::vector<std::string> SplitChapters(const std::string& cell) const {
    if (FindFile(cell)) return {cell};
    std::vector<std::string> best_names = {cell};
    size_t min_missing_count = std::numeric_limits<size_t>::max();
    for (const char separator : {';', '\n', '|', '+', ',', ' '}) {
      std::vector<std::string> names;
      for (const auto part : std::views::split(cell, separator)) {
        std::string name = TrimUnicodeWhitespace(std::string_view(part));
        if (!name.empty()) names.push_back(std::move(name));
      }
      // Splitting "north rows/1.mp4" at its space must not find the directory "north".
      const size_t file_count = std::ranges::count_if(names, [&](const std::string& name) {
        const std::optional<fs::path> file = FindFile(name);
        return file && (separator == ';' || !fs::is_directory(*file));
      });
      if (file_count > 0 && names.size() - file_count < min_missing_count) {
        min_missing_count = names.size() - file_count;
        best_names = std::move(names);
      }
    }
    return best_names;
  }

  // Empty if any is missing.
  std::vector<fs::path> FindVideoFiles(const Row& row) {
    if (row.cells[kVideoColumn].empty()) {
      AddError(row.line, "video is empty");
      return {};
    }
    std::vector<fs::path> files;
    for (const std::string& name : SplitChapters(row.cells[kVideoColumn])) {
      if (std::optional<fs::path> file = FindFile(name)) {
        files.push_back(std::move(*file));
        continue;
      }
      if (IsUtf8(name)) {
        AddError(row.line, "the video {} does not exist{}",
                 (sheet_.file.parent_path() / name).string(),
                 name.find_first_of("/\\") == 0 ? "" : ". Paths are relative to the sheet");
      } else {
        AddError(row.line, "the video's name is not UTF-8. Save the sheet as CSV in UTF-8");
      }
      return {};
    }
    return files;
  }

  BlockInfo& GetOrAddBlock(const Row& row) {
    const std::string name = UnescapeName(row.cells[kBlockColumn]);
    const auto [entry, is_new] =
        blocks_.try_emplace(MakeNameKey(name), BlockInfo{sheet_.blocks.size(), row.line});
    if (is_new) sheet_.blocks.push_back({.name = name});
    BlockInfo& info = entry->second;
    for (const auto& [column, plural] : kBlockColumns) {
      if (IsBlankCell(row.cells[column])) continue;
      const std::optional<double> value = ReadNumber(row, column);
      BlockValue& first = info.values[column];
      if (!first.value) {
        first = {value, row.line};
      } else if (value && value != first.value && !name.empty()) {
        AddError(row.line, "block {:?} has two {}: {} is {} here, and {} on line {}",
                 sheet_.blocks[info.index].name, plural, kSheetColumns[column], *value,
                 *first.value, first.line);
      }
    }
    return info;
  }

  // Any two of a block's length, area and row spacing give the third.
  void DeriveDimensions(const BlockInfo& info) {
    constexpr double kSquareMetersPerHectare = 10'000;
    // Headlands and rounding explain this much.
    constexpr double kMaxAreaRatio = 1.25;
    Block& block = sheet_.blocks[info.index];
    const std::optional<double> length_m = info.values[kBlockLengthColumn].value;
    const std::optional<double> row_spacing_m = info.values[kRowSpacingColumn].value;
    block.length_m = length_m.value_or(0);
    block.area_ha = info.values[kAreaColumn].value;
    block.vine_spacing_m = info.values[kVineSpacingColumn].value;
    if (!row_spacing_m) return;
    const double planted_ha = block.length_m * *row_spacing_m / kSquareMetersPerHectare;
    if (!block.area_ha) {
      if (length_m) block.area_ha = planted_ha;
    } else if (!length_m) {
      block.length_m = *block.area_ha * kSquareMetersPerHectare / *row_spacing_m;
    } else if (std::max(planted_ha / *block.area_ha, *block.area_ha / planted_ha) > kMaxAreaRatio) {
      sheet_.warnings.push_back(fmt::format(
          "Block {:?} has an area_ha of {}, but block_length_m and row_spacing_m make {:.3g} ha. "
          "Its kilograms use the length, and its tonnes a hectare the area too.",
          block.name, *block.area_ha, planted_ha));
    }
  }

  std::optional<GeoPosition> ReadPosition(const Row& row) {
    const std::optional<double> latitude = ReadNumber(row, kLatitudeColumn);
    const std::optional<double> longitude = ReadNumber(row, kLongitudeColumn);
    if (IsBlankCell(row.cells[kLatitudeColumn]) != IsBlankCell(row.cells[kLongitudeColumn])) {
      AddError(row.line, "it has only one of latitude and longitude");
    }
    if (!latitude || !longitude) return std::nullopt;
    return GeoPosition{*latitude, *longitude};
  }

  // The date enters no estimate, so one that cannot be parsed is kept as typed.
  std::string ReadDate(const Row& row) {
    if (const auto date = dates_[&row - table_.rows.data()]) return FormatIsoDate(*date);
    std::string text = ReadOptionalName(row.cells[kDateColumn]);
    if (!text.empty() && !std::exchange(has_date_warning_, true)) {
      sheet_.warnings.push_back(
          fmt::format("{}, line {}: the date {:?} is ambiguous or invalid, and is shown as typed. "
                      "Write it as year-month-day.",
                      sheet_.file.filename().string(), row.line, text));
    }
    return text;
  }

  void AddRow(const Row& row) {
    if (!IsUtf8(row.cells[kBlockColumn] + row.cells[kRowColumn] + row.cells[kStretchColumn] +
                row.cells[kSideColumn] + row.cells[kFarmColumn])) {
      AddError(row.line, "a name is not UTF-8. Save the sheet as CSV in UTF-8");
    }
    if (row.cells[kBlockColumn].empty()) AddError(row.line, "block is empty");
    const std::vector<fs::path> video_files = FindVideoFiles(row);
    if (IsBlankCell(row.cells[kLengthColumn])) AddError(row.line, "length_m is empty");
    const FilmedStretch stretch{.row = UnescapeName(row.cells[kRowColumn]),
                                .video = UnescapeName(row.cells[kVideoColumn]),
                                .stretch = ReadOptionalName(row.cells[kStretchColumn]),
                                .side = ReadOptionalName(row.cells[kSideColumn]),
                                .length_m = ReadNumber(row, kLengthColumn).value_or(0),
                                .hand_count = ReadNumber(row, kHandCountColumn),
                                .bunch_g = ReadNumber(row, kMassColumn),
                                .start_s = ReadNumber(row, kStartColumn),
                                .end_s = ReadNumber(row, kEndColumn),
                                .date = ReadDate(row),
                                .position = ReadPosition(row)};
    if (stretch.end_s && *stretch.end_s <= stretch.start_s.value_or(0)) {
      AddError(row.line, "end_s is {}, but must be greater than start_s, {}", *stretch.end_s,
               stretch.start_s.value_or(0));
    }
    if (const std::string farm = ReadOptionalName(row.cells[kFarmColumn]);
        !farm.empty() && farm_keys_.insert(MakeNameKey(farm)).second) {
      sheet_.farm_names.push_back(farm);
    }
    BlockInfo& info = GetOrAddBlock(row);
    const size_t block = info.index;
    if (IsDuplicateLine(row.line, video_files, block, stretch)) return;
    std::vector<FilmedStretch>& stretches = sheet_.blocks[block].stretches;
    sheet_.lines.push_back({row.line, video_files, block, stretches.size()});
    stretches.push_back(stretch);
    info.line_numbers.push_back(row.line);
  }

  // Whether an earlier line covers the same time of one of `files`. Adds an error unless the lines
  // are equal.
  bool IsDuplicateLine(int line, std::span<const fs::path> files, size_t block,
                       const FilmedStretch& stretch) {
    const auto normalize_path = [](const fs::path& file) {
      return (fs::absolute(file) / "").lexically_normal();
    };
    const auto tie_values = [](const FilmedStretch& pass) {
      return std::tie(pass.row, pass.stretch, pass.side, pass.length_m, pass.hand_count,
                      pass.bunch_g, pass.start_s, pass.end_s);
    };
    for (const fs::path& file : files) {
      for (const size_t index : line_indices_by_video_[normalize_path(file)]) {
        const SurveySheet::Line& first = sheet_.lines[index];
        const bool is_same_take =
            std::ranges::equal(first.video_files, files, {}, normalize_path, normalize_path);
        if (is_same_take && !OverlapInTime(sheet_.At(first), stretch)) continue;
        if (!is_same_take || first.block != block ||
            tie_values(sheet_.At(first)) != tie_values(stretch)) {
          AddError(line,
                   "{} is on line {} too, with other values. A video covers one stretch, or "
                   "several whose start_s and end_s do not overlap",
                   files.size() == 1 ? stretch.video : file.string(), first.number);
        }
        return true;
      }
    }
    for (const fs::path& file : files) {
      std::vector<size_t>& indices = line_indices_by_video_[normalize_path(file)];
      if (std::ranges::contains(indices, sheet_.lines.size())) {
        AddError(line, "video lists {} twice", file.string());
      }
      indices.push_back(sheet_.lines.size());
    }
    return false;
  }

  // A typing error in a name would split a block in two, and double its yield in the total.
  void CheckNames() {
    std::map<std::pair<std::string, double>, const BlockInfo*> block_by_key;
    for (const auto& [key, info] : blocks_) {
      const Block& block = sheet_.blocks[info.index];
      const auto [other, is_new] =
          block_by_key.try_emplace({MakeLooseNameKey(key), block.length_m}, &info);
      if (is_new) continue;
      AddError(
          info.first_line,
          "block {:?} has the length of {:?} on line {}, and nearly its name. Spell them alike "
          "if they are one block, and further apart if not",
          block.name, sheet_.blocks[other->second->index].name, other->second->first_line);
    }
  }

  void CheckGroupsAgree(const BlockInfo& info, std::span<const StretchGroup> groups) {
    const std::vector<FilmedStretch>& passes = sheet_.blocks[info.index].stretches;
    const auto check_column = [&](const StretchGroup& group, SheetColumn column, auto member) {
      std::optional<double> first_value;
      int first_line = 0;
      for (const size_t index : group) {
        const std::optional<double> value = passes[index].*member;
        // A length of 0 is a missing one, which has been reported.
        if (!value || (column == kLengthColumn && *value == 0)) continue;
        if (!first_value) {
          first_value = value;
          first_line = info.line_numbers[index];
        } else if (value != first_value) {
          AddError(info.line_numbers[index],
                   "{} is {} here, and {} on line {}, which is the same stretch {:?}. Give the "
                   "value of the whole stretch, or another name in stretch",
                   kSheetColumns[column], *value, *first_value, first_line, passes[index].stretch);
        }
      }
    };
    for (const StretchGroup& group : groups) {
      check_column(group, kLengthColumn, &FilmedStretch::length_m);
      check_column(group, kHandCountColumn, &FilmedStretch::hand_count);
      check_column(group, kMassColumn, &FilmedStretch::bunch_g);
    }
  }

  // Two sides of a stretch, taken as independent samples, would make the interval far too narrow.
  void CheckUnnamedPairs(const BlockInfo& info) {
    const std::vector<FilmedStretch>& passes = sheet_.blocks[info.index].stretches;
    std::map<std::pair<std::string, double>, std::vector<size_t>> indices_by_row_and_length;
    for (size_t i = 0; i < passes.size(); ++i) {
      const FilmedStretch& pass = passes[i];
      const auto repeats_measurements = [&](const FilmedStretch& other) {
        return (pass.hand_count || pass.bunch_g) && pass.hand_count == other.hand_count &&
               pass.bunch_g == other.bunch_g;
      };
      std::vector<size_t>& indices =
          indices_by_row_and_length[{MakeLooseNameKey(pass.row), pass.length_m}];
      const auto match = std::ranges::find_if(indices, [&](size_t index) {
        const FilmedStretch& other = passes[index];
        if (!pass.stretch.empty() && !other.stretch.empty()) return false;
        return repeats_measurements(other) ||
               (!pass.side.empty() && !other.side.empty() && pass.side != other.side &&
                MakeLooseNameKey(pass.side) != MakeLooseNameKey(other.side));
      });
      if (match != indices.end()) {
        AddError(
            info.line_numbers[i],
            "it has the block, row and length_m of line {}, and {}. If they show one stretch, "
            "add the columns stretch and side, and give both lines the same name in stretch. "
            "If not, give them different names there",
            info.line_numbers[*match],
            repeats_measurements(passes[*match]) ? "its hand_count and bunch_g" : "another side");
      }
      indices.push_back(i);
    }
  }

  void CheckLength(const BlockInfo& info, std::span<const StretchGroup> groups) {
    const Block& block = sheet_.blocks[info.index];
    if (block.name.empty()) return;
    double filmed_m = 0;
    for (const StretchGroup& group : groups) filmed_m += block.stretches[group.front()].length_m;
    const int length_line = info.values[kBlockLengthColumn].line;
    const int area_line = info.values[kAreaColumn].line;
    if (length_line == 0 && (area_line == 0 || info.values[kRowSpacingColumn].line == 0)) {
      AddError(info.first_line,
               "block {:?} has no block_length_m on any line, nor area_ha with row_spacing_m",
               block.name);
    } else if (block.length_m > 0 && filmed_m > kMaxFilmedFraction * block.length_m) {
      AddError(length_line != 0 ? length_line : area_line,
               "block {:?} has {:g} m of stretches, but {} only {:g}. That is the "
               "length of all of its rows together. Give the two sides of a stretch the same name "
               "in the column stretch",
               block.name, filmed_m,
               length_line != 0 ? "block_length_m is" : "area_ha and row_spacing_m give",
               block.length_m);
    }
  }

  SheetTable table_;
  SheetNumberParser number_parser_;
  // One for each row of `table_`.
  std::vector<std::optional<std::chrono::year_month_day>> dates_;
  bool has_date_warning_ = false;
  SurveySheet sheet_;
  SheetErrors errors_;
  // By MakeNameKey().
  std::map<std::string, BlockInfo> blocks_;
  std::set<std::string> farm_keys_;
  std::map<fs::path, std::vector<size_t>> line_indices_by_video_;
};

}  // namespace

SheetError::SheetError(const fs::path& file, SheetErrors errors)
    : InputError("{}", FormatErrors(file, errors)),
      errors_(std::make_shared<const SheetErrors>(std::move(errors))) {}

SurveySheet ReadSheet(const fs::path& file) { return SheetReader(file).Read(); }

}  // namespace vinea
