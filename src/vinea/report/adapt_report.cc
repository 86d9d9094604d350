#include "vinea/report/adapt_report.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/dataset/io.h"
#include "vinea/report/adapt_page.h"
#include "vinea/report/count_files.h"
#include "vinea/train/train_model.h"
#include "vinea/train/training_sets.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

std::string FormatSummary(const AdaptResult& result) {
  using Json = nlohmann::ordered_json;
  std::vector<std::string> warnings = result.warnings;
  warnings.append_range(result.GetReadErrors());
  const auto& comparison = result.comparison;
  Json json = {{"format_version", kFormatVersion},
               {"kept", result.selection.keep_new ? "new" : "old"},
               {"reason", result.selection.reason},
               {"old_agreement", comparison ? Json(comparison->old_model.ap50) : Json()},
               {"new_agreement", comparison ? Json(comparison->new_model.ap50) : Json()},
               {"old_track_agreement", comparison ? Json(comparison->old_model.hota) : Json()},
               {"new_track_agreement", comparison ? Json(comparison->new_model.hota) : Json()},
               {"teacher", result.teacher},
               {"labelled_images", result.labels.images.size()},
               {"labelled_boxes", CountObjects(result.labels)},
               {"videos", Json::array()},
               {"warnings", warnings}};
  for (const auto& [before, after] :
       std::views::zip(result.old_counts, result.GetSelectedCounts())) {
    json["videos"].push_back({{"video", after.result.video},
                              {"stem", after.video.stem},
                              {"count_before", before.result.GetCount()},
                              {"count", after.result.GetCount()}});
  }
  return DumpJson(json, 2) + "\n";
}

}  // namespace

void WriteLabelsWithImages(const Dataset& labels, const fs::path& path) {
  const fs::path image_directory = path.parent_path() / "images";
  fs::create_directories(image_directory);
  for (const AnnotatedImage& image : labels.images) {
    fs::copy_file(image.path, image_directory / image.name, fs::copy_options::skip_existing);
  }
  WriteCoco(labels, path);
}

void WriteAdaptResult(AdaptResult& result, const fs::path& output_directory) {
  SaveModel(result.model, output_directory / kModelFile);
  WriteLabelsWithImages(result.labels, output_directory / "labels" / "annotations.json");
  for (const VideoCount& count : result.GetSelectedCounts()) {
    WriteCountFiles(count.result, output_directory / "count" / count.video.stem);
  }
  WriteFileAtomically(output_directory / "report.html", RenderAdaptPage(result));
  WriteFileAtomically(output_directory / "summary.json", FormatSummary(result));
}

}  // namespace vinea
