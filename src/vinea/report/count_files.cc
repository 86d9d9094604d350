#include "vinea/report/count_files.h"

#include "vinea/core/files.h"
#include "vinea/dataset/mot.h"
#include "vinea/report/bunches_csv.h"
#include "vinea/report/count_page.h"
#include "vinea/report/count_summary.h"

namespace vinea {

void WriteCountFiles(const CountResult& result, const std::filesystem::path& directory) {
  WriteFileAtomically(directory / "summary.json", FormatSummaryJson(result));
  // An hour's tracks take 100 MB, so they are copied only if they were edited.
  if (result.manual_edit.IsNoOp()) {
    WriteMotTracks(result.tracks, directory / "tracks.txt");
  } else {
    WriteMotTracks(result.GetEditedTracks(), directory / "tracks.txt");
  }
  WriteFileAtomically(directory / "bunches.csv", FormatBunchesCsv(result));
  WriteFileAtomically(directory / "report.html", RenderCountPage(result));
}

}  // namespace vinea
