#include "vinea/server/survey_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <system_error>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/survey/name_matching.h"
#include "vinea/survey/sheet.h"
#include "vinea/survey/sheet_template.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTemporaryDirectory = ".vinea-uploads";
constexpr const char* kVideoDirectory = "videos";

struct ScopedFileRemover {
  fs::path path;
  ~ScopedFileRemover() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }
};

// Keeps the letters, digits and inner punctuation of the last component, so that the result is one
// ordinary file name on any file system.
fs::path SanitizeFileName(const std::string& file_name) {
  constexpr size_t kMaxBytes = 120;
  std::string name = file_name.substr(file_name.find_last_of("/\\") + 1);
  const bool keeps_unicode = name.size() <= kMaxBytes && IsUtf8(name);
  std::ranges::replace_if(
      name,
      [&](unsigned char c) {
        return c >= 0x80 ? !keeps_unicode
                         : std::isalnum(c) == 0 &&
                               !std::string_view(".- ").contains(static_cast<char>(c));
      },
      '_');
  if (name.size() > kMaxBytes) name.erase(0, name.size() - kMaxBytes);
  name = TrimUnicodeWhitespace(name);
  name.erase(0, name.find_first_not_of(".- "));
  return name.empty() ? "video" : name;
}

// Returns `path`, with "-2", "-3" and so on after its stem if it exists.
fs::path FindUnusedPath(const fs::path& path) {
  fs::path candidate = path;
  for (int suffix = 2; fs::exists(fs::symlink_status(candidate)); ++suffix) {
    candidate.replace_filename(
        fmt::format("{}-{}{}", path.stem().string(), suffix, path.extension().string()));
  }
  return candidate;
}

void ReceiveFile(const BodyReader& read_body, const fs::path& path) {
  const auto close_file = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file(std::fopen(path.c_str(), "wbe"));
  const auto check = [](bool succeeded) {
    if (!succeeded)
      throw std::system_error(errno, std::generic_category(), "the upload cannot be written");
  };
  check(file != nullptr);
  const bool is_complete = read_body([&](std::string_view chunk) {
    check(std::fwrite(chunk.data(), 1, chunk.size(), file.get()) == chunk.size());
  });
  if (!is_complete) throw InputError("the upload is incomplete. Add the video again.");
  check(std::fflush(file.get()) == 0 && (fsync(fileno(file.get())) == 0 || errno == EINVAL));
}

std::string ValidateCell(size_t column, const std::string& value) {
  constexpr size_t kMaxBytes = 400;
  std::string cell = TrimUnicodeWhitespace(value);
  if (cell.size() > kMaxBytes || !IsUtf8(cell) ||
      std::ranges::any_of(cell, [](unsigned char c) { return c < ' '; })) {
    throw InputError("{} must be one line of UTF-8, of at most {} bytes.", kSheetColumns[column],
                     kMaxBytes);
  }
  // The sheet's reader could take the line for a comment.
  if (column == kBlockColumn && (cell.empty() || cell.starts_with("# "))) {
    throw InputError("a block's name must not be empty, or start with \"# \".");
  }
  return cell;
}

size_t ResolveLine(const SheetTable& table, const LineReference& line) {
  if (line.index >= table.rows.size() || table.rows[line.index].cells[kVideoColumn] != line.video) {
    throw InputError("the sheet was changed elsewhere. Enter the change again.");
  }
  return line.index;
}

// One line of a block is enough for its values, so they are copied to the lines that lack them, and
// survive the removal of any line.
void FillSharedCells(SheetTable& table) {
  std::map<std::pair<std::string, SheetColumn>, std::string> values;
  for (const bool is_filling : {false, true}) {
    for (SheetTable::Row& row : table.rows) {
      const std::string block_key = MakeNameKey(FormatTextCell(row.cells[kBlockColumn]));
      for (const SheetColumn column :
           {kBlockLengthColumn, kAreaColumn, kRowSpacingColumn, kVineSpacingColumn, kFarmColumn}) {
        std::string& value = values[{block_key, column}];
        if (value.empty()) value = row.cells[column];
        if (is_filling && row.cells[column].empty()) row.cells[column] = value;
      }
    }
  }
}

std::vector<ManualEdit> ReadEditsIfPresent(const fs::path& file) {
  return fs::exists(file) ? ReadManualEdits({&file, 1}) : std::vector<ManualEdit>();
}

void MergeIntoFile(std::span<const ManualEdit> new_edits, const fs::path& file) {
  std::vector<ManualEdit> edits = ReadEditsIfPresent(file);
  std::erase_if(edits, [&](const ManualEdit& edit) {
    return std::ranges::contains(new_edits, edit.result_id, &ManualEdit::result_id);
  });
  edits.append_range(new_edits);
  if (!edits.empty()) WriteFileAtomically(file, FormatManualEdits(edits));
}

}  // namespace

SurveyDirectory::SurveyDirectory(const fs::path& path)
    : path_(fs::absolute(path).lexically_normal()) {
  std::error_code error;
  fs::create_directories(path_ / kTemporaryDirectory, error);
  if (error)
    throw InputError("{}: cannot be used for a survey: {}. Name another directory.", path.string(),
                     error.message());
  lock_fd_ = open((path_ / kTemporaryDirectory).c_str(), O_RDONLY | O_CLOEXEC);
  // Any other error means that the file system does not support locks.
  if (flock(lock_fd_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_fd_);
    throw InputError("{}: another `vinea serve` is using it. Open its URL, or stop it.",
                     path.string());
  }
  for (const fs::directory_entry& entry :
       fs::directory_iterator(path_ / kTemporaryDirectory, error))
    fs::remove(entry, error);
}

SurveyDirectory::~SurveyDirectory() { close(lock_fd_); }

fs::path SurveyDirectory::MakeTemporaryPath() {
  return path_ / kTemporaryDirectory / std::to_string(++temporary_count_);
}

SheetTable SurveyDirectory::ReadTable() const {
  return fs::exists(GetSheetPath()) ? ReadSheetTable(GetSheetPath()) : SheetTable();
}

void SurveyDirectory::WriteTable(const SheetTable& table) {
  for (const SheetTable::Row& row : table.rows) {
    if (!row.error_message.empty())
      throw SheetError(GetSheetPath(), {{row.line, row.error_message}});
  }
  // A sheet from elsewhere may have a title, comments or totals, which a table does not hold.
  if (fs::exists(GetSheetPath()) && ReadFile(GetSheetPath()) != FormatSheetTable(ReadTable())) {
    fs::copy_file(GetSheetPath(), FindUnusedPath(path_ / "survey-original.csv"));
  }
  WriteFileAtomically(GetSheetPath(), FormatSheetTable(table));
}

void SurveyDirectory::SetCells(std::span<const LineReference> lines,
                               const std::map<std::string, std::string>& cells) {
  const std::scoped_lock lock(mutex_);
  SheetTable table = ReadTable();
  for (const auto& [name, value] : cells) {
    const size_t column = std::ranges::find(kSheetColumns, name) - kSheetColumns.begin();
    // A path from a client could name any file of this machine.
    if (column == kSheetColumns.size() || column == kVideoColumn)
      throw InputError("{:?} is not an editable column.", name);
    const std::string cell = ValidateCell(column, value);
    for (const LineReference& line : lines)
      table.rows[ResolveLine(table, line)].cells[column] = cell;
  }
  if (!lines.empty()) WriteTable(table);
}

void SurveyDirectory::RemoveLine(const LineReference& line) {
  const std::scoped_lock lock(mutex_);
  SheetTable table = ReadTable();
  FillSharedCells(table);
  table.rows.erase(table.rows.begin() + static_cast<std::ptrdiff_t>(ResolveLine(table, line)));
  WriteTable(table);
}

void SurveyDirectory::AddVideo(const std::string& block, const std::string& file_name,
                               const BodyReader& read_body) {
  SheetTable::Row row;
  row.cells[kBlockColumn] = ValidateCell(kBlockColumn, block);
  ScopedFileRemover upload{MakeTemporaryPath()};
  ReceiveFile(read_body, upload.path);
  try {
    CopyVideoTags(ReadVideoTags(upload.path), row);
  } catch (const InputError& error) {
    // The temporary file's name means nothing to the user.
    const std::string_view message = error.what();
    const std::string prefix = upload.path.string() + ": ";
    throw InputError("{}", message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }

  const std::scoped_lock lock(mutex_);
  SheetTable table = ReadTable();
  if (table.rows.size() >= kMaxStretchCount)
    throw InputError("the sheet has its maximum of {} lines.", kMaxStretchCount);
  fs::create_directories(path_ / kVideoDirectory);
  const fs::path video = FindUnusedPath(path_ / kVideoDirectory / SanitizeFileName(file_name));
  row.cells[kRowColumn] = video.stem();
  row.cells[kVideoColumn] = kVideoDirectory / video.filename();
  table.rows.push_back(std::move(row));
  FillSharedCells(table);
  fs::rename(upload.path, video);
  upload.path = video;
  WriteTable(table);
  upload.path.clear();
}

std::vector<ManualEdit> SurveyDirectory::ReadEdits() const {
  return ReadEditsIfPresent(GetEditsPath());
}

void SurveyDirectory::MergeEdits(std::string_view file_text) {
  const ScopedFileRemover upload{MakeTemporaryPath()};
  WriteFileAtomically(upload.path, file_text);
  const std::vector<ManualEdit> edits = ReadEditsIfPresent(upload.path);
  const std::scoped_lock lock(mutex_);
  MergeIntoFile(edits, GetEditsPath());
}

void SurveyDirectory::ArchiveEdits(std::span<const std::string> result_ids) {
  const std::scoped_lock lock(mutex_);
  std::vector<ManualEdit> remaining_edits;
  std::vector<ManualEdit> archived_edits;
  for (ManualEdit& edit : ReadEdits()) {
    if (!std::ranges::contains(result_ids, edit.result_id)) {
      remaining_edits.push_back(std::move(edit));
    } else if (edit.HasManualInput()) {
      archived_edits.push_back(std::move(edit));
    }
  }
  MergeIntoFile(archived_edits, path_ / "corrections-unused.json");
  if (remaining_edits.empty()) {
    fs::remove(GetEditsPath());
  } else {
    WriteFileAtomically(GetEditsPath(), FormatManualEdits(remaining_edits));
  }
}

}  // namespace vinea
