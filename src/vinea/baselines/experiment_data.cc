#include "vinea/baselines/experiment_data.h"

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/count/demo.h"
#include "vinea/dataset/io.h"
#include "vinea/infer/annotate_images.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabelsFile = "annotations.json";

void RenderImageDataset(const RowOptions& options, int image_count, const fs::path& directory) {
  const RenderedRow row(options);
  Dataset dataset{{"grape"}};
  for (int number = 1; number <= image_count; ++number) {
    const RenderedView rendered = row.Render(number * row.GetFrameCount() / (image_count + 1));
    const std::string name = FormatFrameFileName(number);
    WriteFileAtomically(directory / "images" / name, EncodeJpeg(rendered.bgr));
    dataset.images.push_back({.id = number,
                              .name = name,
                              .path = directory / "images" / name,
                              .size = rendered.bgr.size(),
                              .annotations = rendered.bunches});
  }
  WriteCoco(dataset, directory / kLabelsFile);
}

RenderedTarget RenderTarget(RowOptions row, int image_count, const ArtifactCache& cache,
                            const Context& context) {
  const auto render = [&](const fs::path& directory) {
    row.style_seed = row.seed = context.seed;
    row.frames_per_second = 10;
    // The background row's bunches would be unlabeled positives.
    row.background_row = false;
    static_cast<void>(WriteSyntheticRow(row, directory, context));
    row.bunches *= 2;
    for (const char* name : {"photos", "test"}) {
      ++row.seed;
      RenderImageDataset(row, image_count, directory / name);
    }
  };
  const fs::path cache_directory =
      cache.GetOrCompute("rendered", std::to_string(image_count), render);
  return {cache_directory / "video.mp4", cache_directory / "photos" / kLabelsFile,
          cache_directory / "test" / kLabelsFile};
}

}  // namespace

ExperimentData FindExperimentData(const fs::path& directory, const ArtifactCache& cache,
                                  const Context& context) {
  const auto require_path = [&](const char* name) {
    if (fs::exists(directory / name)) return directory / name;
    throw InputError("{}: has no {}. See docs/baselines.md for the layout of the --data directory",
                     directory.string(), name);
  };
  return {require_path("wgisd/train.txt"),
          require_path("wgisd/test.txt"),
          require_path("wgisd/test_masked.txt"),
          require_path("clips/pizzutello-b/video.mp4"),
          require_path("clips/pizzutello-a/video.mp4"),
          require_path("clips/pizzutello-a/gt.txt"),
          {require_path("stills/close-green"), require_path("stills/wide-canopy")},
          require_path("tomato/train.json"),
          require_path("tomato/test.json"),
          RenderTarget({.bunches = 20, .pergola = true}, 12, cache, context)};
}

ExperimentData RenderExperimentData(const ArtifactCache& cache, const Context& context) {
  const RenderedTarget target =
      RenderTarget({.bunches = 3, .size = {384, 216}, .speed_m_per_s = 1}, 2, cache, context);
  return {target.images, target.test,   target.test,
          target.video,  target.video,  target.video.parent_path() / "gt.txt",
          {target.test}, target.images, target.test,
          target};
}

}  // namespace vinea
