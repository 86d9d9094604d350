#include "vinea/survey/survey_result.h"

#include <fmt/format.h>

namespace vinea {

std::vector<std::string> SurveyResult::GetReadErrors() const {
  std::vector<std::string> read_errors;
  for (size_t i = 0; i < videos.size(); ++i) {
    if (videos[i].count.read_error.empty()) continue;
    const FilmedStretch& stretch = sheet.At(sheet.lines[i]);
    // Another video may cover the length of a named stretch.
    const std::string length =
        stretch.stretch.empty() ? fmt::format(", with its {} m", stretch.length_m) : "";
    read_errors.push_back(fmt::format("{} (line {}) is left out{}: {}", stretch.video,
                                      sheet.lines[i].number, length, videos[i].count.read_error));
  }
  return read_errors;
}

std::vector<std::string> SurveyResult::GetAllWarnings() const {
  std::vector<std::string> all_warnings = sheet.warnings;
  all_warnings.append_range(warnings);
  for (size_t i = 0; i < videos.size(); ++i) {
    for (const std::string& warning : videos[i].count.warnings) {
      all_warnings.push_back(fmt::format("{}: {}", sheet.At(sheet.lines[i]).video, warning));
    }
  }
  return all_warnings;
}

}  // namespace vinea
