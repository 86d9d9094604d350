#include "vinea/survey/sheet_template.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/natural_order.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/survey/sheet.h"
#include "vinea/survey/sheet_dates.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

bool IsVideoFile(const fs::directory_entry& entry) {
  constexpr std::array<std::string_view, 15> kExtensions = {
      ".mp4", ".mov", ".m4v",  ".mkv", ".webm", ".avi", ".mts", ".m2ts",
      ".ts",  ".mpg", ".mpeg", ".wmv", ".flv",  ".3gp", ".mxf"};
  std::error_code error;
  return entry.is_regular_file(error) && entry.path().filename() != "overlay.mp4" &&
         std::ranges::count(kExtensions, ToLowerCase(entry.path().extension())) > 0;
}

// Returns paths relative to `directory`, grouped by subdirectory, in natural order.
std::vector<fs::path> ListVideosRecursively(const fs::path& directory) {
  std::vector<fs::path> videos;
  for (fs::recursive_directory_iterator entry(directory,
                                              fs::directory_options::skip_permission_denied);
       entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (IsVideoFile(*entry)) {
      videos.push_back(entry->path().lexically_relative(directory));
    }
    if (videos.size() > kMaxStretchCount) {
      throw InputError("{}: holds over {} videos, more than a sheet may list.", directory.string(),
                       kMaxStretchCount);
    }
  }
  std::ranges::sort(videos, [](const fs::path& a, const fs::path& b) {
    return a.parent_path() == b.parent_path()
               ? NaturalLess(a.filename().native(), b.filename().native())
               : NaturalLess(a.parent_path().native(), b.parent_path().native());
  });
  return videos;
}

// A number stays a number in a spreadsheet, even with a sign, and all else is text.
std::string FormatCell(const std::string& cell, char separator) {
  const size_t sign_length = cell.starts_with('-') || cell.starts_with('+') ? 1 : 0;
  if (cell.find_first_not_of("0123456789.,", sign_length) != std::string::npos)
    return FormatTextCell(cell);
  return cell.contains(separator) ? '"' + cell + '"' : cell;
}

}  // namespace

void CopyVideoTags(const VideoTags& tags, SheetTable::Row& row) {
  if (tags.date) row.cells[kDateColumn] = FormatIsoDate(*tags.date);
  if (!tags.position) return;
  row.cells[kLatitudeColumn] = fmt::format("{:.6f}", tags.position->latitude);
  row.cells[kLongitudeColumn] = fmt::format("{:.6f}", tags.position->longitude);
}

std::string FormatSheetTable(const SheetTable& table) {
  constexpr std::array<size_t, 5> kRareColumns = {kStretchColumn, kSideColumn, kStartColumn,
                                                  kEndColumn, kFarmColumn};
  std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
  for (size_t column = 0; column < kSheetColumns.size(); ++column) {
    const auto is_empty = [&](const SheetTable::Row& row) { return row.cells[column].empty(); };
    if (std::ranges::contains(kRareColumns, column) && std::ranges::all_of(table.rows, is_empty))
      continue;
    lines[0].emplace_back(kSheetColumns[column]);
    for (size_t i = 0; i < table.rows.size(); ++i) {
      lines[i + 1].push_back(FormatCell(table.rows[i].cells[column], table.separator));
    }
  }
  for (size_t column = 0; column < table.unknown_columns.size(); ++column) {
    lines[0].push_back(FormatTextCell(table.unknown_columns[column]));
    for (size_t i = 0; i < table.rows.size(); ++i) {
      const std::vector<std::string>& cells = table.rows[i].unknown_cells;
      lines[i + 1].push_back(column < cells.size() ? FormatCell(cells[column], table.separator)
                                                   : "");
    }
  }
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    text += fmt::format("{}\n", fmt::join(cells, std::string_view(&table.separator, 1)));
  }
  return text;
}

int WriteSurveyTemplate(const fs::path& directory, const fs::path& sheet) {
  std::error_code status_error;
  if (!fs::is_directory(directory, status_error)) {
    throw InputError("{}: is not a directory. --template takes a directory of videos.",
                     directory.string());
  }
  if (fs::exists(fs::symlink_status(sheet, status_error))) {
    throw InputError("{}: exists, and is left as it is. Name a new sheet with -o.", sheet.string());
  }
  const std::vector<fs::path> videos = ListVideosRecursively(directory);
  if (videos.empty())
    throw InputError("{}: holds no videos, such as MP4 or MOV.", directory.string());

  // Links are resolved, because the system resolves them before it follows a "..".
  const fs::path relative_directory = fs::relative(directory, fs::absolute(sheet).parent_path());
  SheetTable table;
  for (const fs::path& video : videos) {
    SheetTable::Row& row = table.rows.emplace_back();
    row.cells[kBlockColumn] =
        video.has_parent_path() ? video.parent_path().string() : GetVideoName(directory);
    row.cells[kRowColumn] = video.stem();
    row.cells[kVideoColumn] = (relative_directory / video).lexically_normal();
    try {
      CopyVideoTags(ReadVideoTags(directory / video), row);
    } catch (const InputError&) {
      // The survey reports an unreadable video.
      continue;
    }
  }
  try {
    WriteFileAtomically(sheet, FormatSheetTable(table));
  } catch (const std::system_error& error) {
    throw InputError("{}: cannot be written: {}. Name another path with -o.", sheet.string(),
                     error.code().message());
  }
  return static_cast<int>(videos.size());
}

}  // namespace vinea
