#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/survey/stretch.h"

namespace vinea {

inline constexpr int kMaxStretchCount = 10'000;

struct SurveySheet {
  std::filesystem::path file;
  // In the order of their first lines. No stretch has a tally yet.
  std::vector<Block> blocks;

  // One for each entry of Block::stretches, in the sheet's order.
  struct Line {
    // In the file, from 1.
    int number = 0;
    // One file or directory of frames, or the chapters of one take in playback order.
    std::vector<std::filesystem::path> video_files;
    // The indices of its stretch in `blocks`.
    size_t block = 0;
    size_t stretch = 0;
  };
  std::vector<Line> lines;
  // About ignored input, such as an unknown column.
  std::vector<std::string> warnings;
  // The distinct names in the column `farm`.
  std::vector<std::string> farm_names;

  [[nodiscard]] const FilmedStretch& At(const Line& line) const {
    return blocks[line.block].stretches[line.stretch];
  }
  [[nodiscard]] FilmedStretch& At(const Line& line) {
    return blocks[line.block].stretches[line.stretch];
  }
};

// Messages without a full stop, by line number.
using SheetErrors = std::multimap<int, std::string>;

// Its message lists all of `errors`.
class SheetError : public InputError {
 public:
  SheetError(const std::filesystem::path& file, SheetErrors errors);
  [[nodiscard]] const SheetErrors& GetErrors() const { return *errors_; }

 private:
  // Shared, so that copying the exception cannot throw.
  std::shared_ptr<const SheetErrors> errors_;
};

// Reads a survey's CSV file or workbook, tolerating common formatting variants, and checks that its
// videos exist. Throws SheetError for invalid lines, and InputError for an invalid file.
[[nodiscard]] SurveySheet ReadSheet(const std::filesystem::path& file);

}  // namespace vinea
