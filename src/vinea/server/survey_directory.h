#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "vinea/count/manual_edits.h"
#include "vinea/server/http_server.h"
#include "vinea/survey/sheet_table.h"

namespace vinea {

// A line of the sheet as a client last saw it.
struct LineReference {
  size_t index = 0;
  std::string video;
};

// The files of a served survey, which are all of its state. Each change is atomic, and all methods
// are thread-safe. They throw InputError for an invalid request.
class SurveyDirectory {
 public:
  // Creates and locks the directory, and deletes incomplete uploads.
  explicit SurveyDirectory(const std::filesystem::path& path);
  SurveyDirectory(const SurveyDirectory&) = delete;
  SurveyDirectory& operator=(const SurveyDirectory&) = delete;
  ~SurveyDirectory();

  [[nodiscard]] const std::filesystem::path& GetPath() const { return path_; }
  [[nodiscard]] std::filesystem::path GetSheetPath() const { return path_ / "survey.csv"; }
  [[nodiscard]] std::filesystem::path GetEditsPath() const { return path_ / "corrections.json"; }

  // Empty if there is no sheet yet.
  [[nodiscard]] SheetTable ReadTable() const;
  // `cells` is keyed by column name.
  void SetCells(std::span<const LineReference> lines,
                const std::map<std::string, std::string>& cells);
  // Keeps the video file.
  void RemoveLine(const LineReference& line);
  // Streams a video into videos/, under a name derived from `file_name`, and adds its line.
  void AddVideo(const std::string& block, const std::string& file_name,
                const BodyReader& read_body);

  [[nodiscard]] std::vector<ManualEdit> ReadEdits() const;
  // The entries of a corrections file replace those for the same results.
  void MergeEdits(std::string_view file_text);
  // Moves the entries for `result_ids` to corrections-unused.json.
  void ArchiveEdits(std::span<const std::string> result_ids);

 private:
  void WriteTable(const SheetTable& table);
  [[nodiscard]] std::filesystem::path MakeTemporaryPath();

  std::filesystem::path path_;
  int lock_fd_ = -1;
  // Serializes the changes to the sheet and the corrections.
  std::mutex mutex_;
  std::atomic<int> temporary_count_ = 0;
};

}  // namespace vinea
