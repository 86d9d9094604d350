#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/count/manual_edits.h"
#include "vinea/survey/distributions.h"
#include "vinea/survey/estimate.h"
#include "vinea/survey/sheet.h"
#include "vinea/survey/stretch_count.h"

namespace vinea {

// The result for one line of the sheet.
struct SurveyedVideo {
  // If it has a `read_error`, the video is excluded.
  StretchCount count;
  // Of its count's files, relative to the output directory; empty if it has none.
  std::filesystem::path directory;
  ManualEdit manual_edit;
};

struct SurveyResult {
  // With the tallies filled in.
  SurveySheet sheet;
  // One for each of the sheet's lines.
  std::vector<SurveyedVideo> videos;
  YieldEstimate estimate;
  // One for each block.
  std::vector<BunchDistributions> distributions;
  // The model's display name.
  std::string model;
  std::string model_sha256;
  // The number of videos whose counts were cached.
  int cached_count = 0;
  // About the survey as a whole, other than the sheet's.
  std::vector<std::string> warnings;

  // A message for each excluded video.
  [[nodiscard]] std::vector<std::string> GetReadErrors() const;
  // Those of the sheet and the survey, then those of each video with its name.
  [[nodiscard]] std::vector<std::string> GetAllWarnings() const;
};

}  // namespace vinea
